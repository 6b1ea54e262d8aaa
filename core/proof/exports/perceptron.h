#pragma once

#include <compare>
#include <map>
#include <span>
#include <utility>
#include <vector>

#include "core/mesh/box.h"
#include "core/numeric/interval.h"
#include "core/proof/exports/arithmetic.h"

namespace simplexnet::exports {

// A chain of affine layers with a ReLU after each but the last.
struct Perceptron {
  struct Row {
    std::vector<std::pair<int, double>> weights;  // By ascending column. The others are 0.
    double bias = 0;

    auto operator<=>(const Row&) const = default;
  };

  int inputs = 0;
  std::vector<std::vector<Row>> layers;

  int64_t columns(size_t layer) const { return layer == 0 ? inputs : layers[layer - 1].size(); }
  int64_t hidden_neurons() const;
};

// An input, which is in layer 0, or a hidden neuron.
struct Neuron {
  int layer = 0, index = 0;

  auto operator<=>(const Neuron&) const = default;
};

// An exact function on the box, and an affine form that stands for it. The form has real
// coefficients, which lie in the intervals. It may take neurons from several layers.
struct Signal {
  std::map<Neuron, Interval> weights;
  Interval constant = Interval::Point(0);
  Interval range = Interval::Point(0);  // Of the exact function.
  // Between the exact function and the form, applied exactly to the neurons as a file has them.
  double error = 0;

  static Signal Constant(Interval value) { return {.constant = value, .range = value}; }

  int layer() const { return weights.empty() ? 0 : weights.rbegin()->first.layer; }
  Signal& Add(Interval weight, const Signal& other);
  Signal& Add(double weight, const Signal& other) { return Add(Interval::Point(weight), other); }
};

// a - b
Signal Difference(Signal a, const Signal& b);

// Makes a perceptron from operations on signals, and keeps account of its rounding. The errors hold
// for a file that is run in the arithmetic, with sums in any order, and for one that is run
// exactly. Equal neurons are made once.
class PerceptronBuilder {
 public:
  // Terms of a sum pass a layer together, through one neuron that is shifted to be positive. With
  // `inputs_apart` each input has its own in the first layer, which all sums share.
  PerceptronBuilder(const Box& box, Arithmetic arithmetic, bool inputs_apart);

  Signal Input(int axis) const;
  Signal Relu(const Signal& signal);
  Signal Max(const Signal& a, const Signal& b);

  // The same function, from neurons of `layer` alone, which must be no earlier than the signal's.
  Signal Gather(Signal signal, int layer);
  // The same function, from one neuron of the next layer.
  Signal Pass(const Signal& signal);

  struct Result {
    Perceptron perceptron;
    std::vector<double> errors;  // Of each output. Infinite if a number overflows.
  };
  Result Finish(std::span<const Signal> outputs) &&;

 private:
  struct Rounded {
    Perceptron::Row row;
    double error = 0;
  };

  // The rest take forms whose neurons are all in one layer.

  // What the form can be, from the spans of its neurons; and also from its function's range.
  Interval FormSpan(const Signal& form) const;
  Interval Span(const Signal& form) const;

  // The row for scale * form. Its error holds wherever the first neuron's magnitude is at most
  // `cap`.
  Rounded Round(const Signal& form, double scale, double cap = kUnbounded) const;

  // The positive part of a form that is at most `top`, and a form that lies in `span`. The error of
  // each result is only what the new neuron adds, and its range is not set.
  Signal Rectify(const Signal& form, double top);
  Signal Carry(Signal form, Interval span);

  Arithmetic arithmetic_;
  bool inputs_apart_;
  bool overflows_ = false;
  std::vector<std::vector<Interval>> spans_;          // Of each neuron, as a file has it.
  std::vector<std::map<Perceptron::Row, int>> rows_;  // For layer i + 1: each neuron's index.
};

}  // namespace simplexnet::exports
