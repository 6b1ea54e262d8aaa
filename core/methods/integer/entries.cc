#include "core/methods/integer/entries.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "core/mesh/lattice.h"
#include "core/proof/integer_proof.h"
#include "core/status_macros.h"

namespace simplexnet::integer {
namespace {

// A cell has the most of these samples along an axis that keep to the total, or else the last.
constexpr std::array kSamplesPerSide = {32, 16, 8, 6, 4, 2};
constexpr double kSamplesPerCell = 64, kMostSamples = 1 << 22;
// The share of the band by which a peak may hide between samples, and the proof's own slack.
constexpr double kMostHidden = 0.12, kProofSlack = 0.003;
constexpr double kExtraMargin = 0.02;
constexpr double kTie = 0x1p-20;  // Keeps a half from rounding up.
constexpr size_t kBatch = 1024;
constexpr ptrdiff_t kMostMissed = 4;

// Of the narrowest half band: a quantum that costs next to nothing, the largest that is taken
// unasked, and the largest with any chance.
constexpr double kFineQuantum = 1.0 / 16, kSafeQuantum = 0.3, kCoarseQuantum = 2;
constexpr double kCutShare = 0.05;  // That cutting the fractions may take.
constexpr double kOvershoot = 2;    // In half bands: how far entries may leave the function.

// A point that is outside its band is aimed at this share of the band's width inside.
constexpr double kAim = 0.02, kOverRelaxation = 1.4;
// Points within this share of an edge get sweeps of their own.
constexpr double kNearEdge = 0.15;
constexpr int kRounds = 6, kSweepsPerRound = 24;

// A linear inequality on a table's entries.
struct Row {
  size_t point = 0;  // Whose corners it has.
  Interval band;
  double pushes = 0;  // How far it has moved its value, in all.
};

class Fitter {
 public:
  Fitter(const Axes& axes, const EntryRequest& request, const BuildOptions& options)
      : request_(request),
        goal_(request.goal),
        options_(options),
        n_(goal_.dimension()),
        m_(goal_.outputs),
        result_{{axes}},
        grid_(result_.unit) {}

  absl::StatusOr<EntryFit> Run() && {
    SN_RETURN_IF_ERROR(Sample());
    IntegerUnit& unit = result_.unit;
    unit.fraction_bits = grid_.precision();
    std::vector<double> rooms;
    std::vector<std::vector<double>> aims(m_);
    int value_bits = 0;
    for (int k = 0; k < m_; ++k) {
      rooms.push_back(StartTable(k, aims[k]));
      value_bits = std::max<int>(value_bits, std::bit_width(tops_[k]));
    }
    // Products that fit 32 bits are much cheaper.
    unit.fraction_bits = std::clamp(32 - value_bits, 0, grid_.precision());
    for (int k = 0; k < m_; ++k) {
      if (!goal_.whole || CutError(unit, unit.tables[k]) > kCutShare * rooms[k]) {
        unit.fraction_bits = grid_.precision();
      }
    }
    for (int k = 0; k < m_ && result_.missed.empty(); ++k) {
      SN_RETURN_IF_ERROR(Relax(k, aims[k]));
    }
    return std::move(result_);
  }

 private:
  size_t count() const { return points_.size() / n_; }

  // With few points, all of them are taken, and a band need not allow for the worst rounding.
  void ChoosePlaces() {
    double points = 1;
    for (const int64_t width : goal_.widths) points *= static_cast<double>(width + 1);
    exhaustive_ = goal_.whole && points <= IntegerProof::kEnumerated;
    const double most =
        std::min(kSamplesPerCell, kMostSamples / CellCount(result_.unit.cell_counts()));
    const int side = *std::find_if(kSamplesPerSide.begin(), kSamplesPerSide.end() - 1, [&](int s) {
      double samples = 1;
      for (int a = 0; a < n_; ++a) samples *= s;
      return samples <= most;
    });
    hidden_ = std::min(kMostHidden, 1.0 / (side * side)) + kProofSlack;
    for (const IntegerAxis& axis : result_.unit.axes) {
      std::vector<double>& places = places_.emplace_back();
      for (const IntegerAxis::Block& block : axis.blocks) {
        const int64_t size = block.end() - block.start;
        const int64_t steps = exhaustive_ ? size : std::min(size, block.cells * side);
        for (int64_t i = 0; i < steps; ++i) {
          const int64_t u = block.start + (i * size + steps / 2) / steps;
          if (u >= axis.width) break;
          places.push_back(static_cast<double>(u));
        }
      }
      places.push_back(static_cast<double>(axis.width));
      sizes_.push_back(places.size());
    }
  }

  absl::Status Sample() {
    ChoosePlaces();
    const double bytes =
        CellCount(sizes_) * static_cast<double>(sizeof(Corner) * (n_ + 1) + sizeof(Row) * (m_ + 2));
    if (bytes > static_cast<double>(options_.limits.max_build_memory)) {
      return absl::ResourceExhaustedError(absl::StrCat(
          "the integer tables would have about ", result_.unit.simplex_count(),
          " simplices, which is too many for --max-build-memory; choose a larger tolerance"));
    }
    std::vector<uint32_t> index(n_);
    do {
      for (int a = 0; a < n_; ++a) points_.push_back(places_[a][index[a]]);
    } while (NextIndex(sizes_, index));
    on_grid_ = count();
    for (const Point& point : request_.extra_points) {
      points_.insert(points_.end(), point.begin(), point.end());
    }
    bands_.resize(count() * m_);
    for (size_t first = 0; first < count(); first += kBatch) {
      const size_t size = std::min(kBatch, count() - first);
      SN_RETURN_IF_ERROR(goal_.bands(std::span(points_).subspan(first * n_, size * n_),
                                     std::span(bands_).subspan(first * m_, size * m_)));
    }
    corners_.reserve(count() * (n_ + 1));
    for (size_t i = 0; i < count(); ++i) {
      if (i % kBatch == 0) SN_RETURN_IF_ERROR(options_.Interrupted());
      std::array<int64_t, kMaxDimension> positions;
      for (int a = 0; a < n_; ++a) {
        positions[a] = grid_.Position(a, static_cast<int64_t>(points_[i * n_ + a]));
      }
      const auto corners = grid_.Corners(positions.data(), grid_.precision());
      corners_.insert(corners_.end(), corners.begin(), corners.begin() + n_ + 1);
    }
    result_.work += 4.0 * static_cast<double>(count());
    return absl::OkStatus();
  }

  // Where the interpolant has to be, before it is rounded.
  Interval BandOf(size_t point, int k) const {
    const Interval band = bands_[point * m_ + k];
    if (exhaustive_) return {std::ceil(band.lo) - 0.5, std::floor(band.hi) + 0.5 - kTie};
    const double rounding = goal_.whole ? 0.5 : 0;
    const double share = request_.margin + (point < on_grid_ ? hidden_ : kExtraMargin);
    const double margin = rounding + share * ((band.hi - band.lo) / 2 - rounding);
    return {band.lo + margin, band.hi - margin};
  }

  // The middles of the bands, carried from the samples to the vertices one axis at a time.
  std::vector<double> MiddlesAtVertices(int k) const {
    std::vector<double> values(on_grid_), next;
    for (size_t i = 0; i < on_grid_; ++i) values[i] = BandOf(i, k).mid();
    for (int a = 0; a < n_; ++a) {
      const IntegerAxis& axis = result_.unit.axes[a];
      const std::vector<double>& places = places_[a];
      const size_t stride = grid_.stride(a);
      next.clear();
      for (size_t first = 0; first < values.size(); first += stride * places.size()) {
        for (int64_t v = 0; v <= grid_.cells(a); ++v) {
          const double u = PlaceOf(axis, v);
          const size_t i =
              std::upper_bound(places.begin() + 1, places.end() - 1, u) - places.begin() - 1;
          const double share = (u - places[i]) / (places[i + 1] - places[i]);
          for (size_t j = first + i * stride; j < first + (i + 1) * stride; ++j) {
            next.push_back(std::lerp(values[j], values[j + stride], share));
          }
        }
      }
      values.swap(next);
    }
    return values;
  }

  static double PlaceOf(const IntegerAxis& axis, int64_t vertex) {
    const IntegerAxis::Block& block = axis.BlockOfCell(vertex);
    return static_cast<double>(block.start) +
           static_cast<double>((vertex - block.first_cell) << block.bits) /
               static_cast<double>(block.cells);
  }

  // Chooses the table's type and quantum, and its first entries. Returns the narrowest half band,
  // in quanta.
  double StartTable(int k, std::vector<double>& aims) {
    aims = MiddlesAtVertices(k);
    double room = HUGE_VAL, widest = 0;
    for (size_t i = 0; i < count(); ++i) {
      const Interval band = BandOf(i, k);
      room = std::min(room, (band.hi - band.lo) / 2);
      widest = std::max(widest, (band.hi - band.lo) / 2);
    }
    const auto [least, most] = std::ranges::minmax(aims);
    Interval window = {least - kOvershoot * widest, most + kOvershoot * widest};
    if (goal_.whole) {
      // From an origin at a half, a shift alone rounds to nearest.
      window = {std::floor(std::clamp<double>(window.lo, INT32_MIN, INT32_MAX - 1)) - 0.5,
                std::clamp<double>(window.hi, INT32_MIN + 1, INT32_MAX)};
      room = std::min(room, window.width());
    }
    const auto power_below = [](double x) { return std::ldexp(1, std::ilogb(x)); };
    double quantum = 0;
    for (const double steps : {UINT8_MAX - 1.0, UINT16_MAX - 1.0, UINT32_MAX - 1.0}) {
      const double needed = 2 * power_below(window.width() / steps);
      quantum = std::max(needed, power_below(kFineQuantum * room));
      if (needed <= (request_.coarse ? kCoarseQuantum : kSafeQuantum) * room * (1 + kAim)) break;
      result_.could_be_coarser =
          needed <= kCoarseQuantum * room * (1 + kAim) || result_.could_be_coarser;
    }
    IntegerTable& table = result_.unit.tables.emplace_back();
    table.quantum = quantum;
    table.origin = window.lo;
    tops_.push_back(static_cast<uint64_t>(std::max(0.0, (window.hi - table.origin) / quantum)));
    for (double& aim : aims) {
      aim = std::clamp((aim - table.origin) / quantum - kTie, 0.0, static_cast<double>(tops_[k]));
      table.entries.push_back(std::llround(aim));
    }
    return room / quantum;
  }

  // For each cell, a row on the difference of its entries.
  void AddTrends(int k, std::vector<Row>& rows) {
    const IntegerAxis& axis = result_.unit.axes[0];
    const int64_t one = int64_t{1} << grid_.precision();
    for (int64_t cell = 0; cell < grid_.cells(0); ++cell) {
      const double from = PlaceOf(axis, cell);
      const int direction = goal_.Direction(
          k, from, std::min(PlaceOf(axis, cell + 1), static_cast<double>(axis.width)));
      rows.push_back({count(), {direction < 0 ? -HUGE_VAL : 0, direction > 0 ? HUGE_VAL : 0}});
      points_.push_back(std::round(from));
      corners_.insert(corners_.end(), {{cell, -one}, {cell + 1, one}});
    }
  }

  // The relaxation method of Agmon and Motzkin, with the rows tested on the rounded entries. A row
  // that fails moves real numbers, `aims`, and an entry changes when its aim passes a half.
  absl::Status Relax(int k, std::vector<double>& aims) {
    IntegerTable& table = result_.unit.tables[k];
    const double cut = CutError(result_.unit, table) * (1 + kExtraMargin);
    std::vector<Row> rows, near;
    for (size_t i = 0; i < bands_.size() / m_; ++i) {
      const Interval band = BandOf(i, k);
      rows.push_back({i,
                      {(band.lo - table.origin) / table.quantum + cut,
                       (band.hi - table.origin) / table.quantum - cut}});
    }
    if (!goal_.stretches.empty()) AddTrends(k, rows);
    for (int round = 0; round < kRounds; ++round) {
      near.clear();
      if (Sweep(rows, k, aims, &near) == 0) {
        int64_t least = std::ranges::min(table.entries);
        if (goal_.whole) least -= least % std::llround(std::max(1.0, 1 / table.quantum));
        for (int64_t& entry : table.entries) entry -= least;
        table.origin += table.quantum * static_cast<double>(least);
        return absl::OkStatus();
      }
      for (int sweep = 0; sweep < kSweepsPerRound && Sweep(near, k, aims, nullptr) > 0; ++sweep) {
        SN_RETURN_IF_ERROR(options_.Interrupted());
      }
    }
    // A point that stands against all the others has pushed as much as they have together.
    const auto worst = near.begin() + std::min(std::ssize(near), kMostMissed);
    std::ranges::partial_sort(near, worst, {},
                              [](const Row& row) { return std::pair(-row.pushes, row.point); });
    for (const Row& row : std::span(near.begin(), worst)) {
      result_.missed.emplace_back(&points_[row.point * n_], &points_[row.point * n_] + n_);
    }
    return absl::OkStatus();
  }

  std::span<const Corner> CornersOf(const Row& row) const {
    return std::span(corners_).subspan(row.point * (n_ + 1), n_ + 1);
  }

  double ValueOf(const Row& row, const IntegerTable& table) const {
    int64_t sum = 0;
    for (const auto& [vertex, weight] : CornersOf(row)) sum += weight * table.entries[vertex];
    return static_cast<double>(sum) * last_place_;
  }

  // A trend's row has no width of its own, and is given one quantum.
  static double Width(const Row& row) {
    const double width = row.band.hi - row.band.lo;
    return std::isfinite(width) && width > 0 ? width : 1;
  }

  // How far inside its band a value is, in widths.
  static double Depth(const Row& row, double value) {
    return std::min(value - row.band.lo, row.band.hi - value) / Width(row);
  }

  // Returns how many rows failed.
  size_t Sweep(std::span<Row> rows, int k, std::vector<double>& aims, std::vector<Row>* near) {
    IntegerTable& table = result_.unit.tables[k];
    size_t failures = 0;
    for (Row& row : rows) {
      const double value = ValueOf(row, table);
      if (near != nullptr && Depth(row, value) < kNearEdge) near->push_back(row);
      if (row.band.Contains(value)) continue;
      ++failures;
      const double inside = kAim * Width(row);
      const double gap =
          (value < row.band.lo ? row.band.lo + inside : row.band.hi - inside) - value;
      row.pushes += std::abs(gap);
      double squares = 0;
      for (const Corner& corner : CornersOf(row)) {
        squares += static_cast<double>(corner.weight * corner.weight);
      }
      const double step = kOverRelaxation * gap / (squares * last_place_);
      for (const auto& [vertex, weight] : CornersOf(row)) {
        aims[vertex] = std::clamp(aims[vertex] + step * static_cast<double>(weight), 0.0,
                                  static_cast<double>(tops_[k]));
        table.entries[vertex] = std::llround(aims[vertex]);
      }
    }
    result_.work += static_cast<double>(rows.size());
    return failures;
  }

  const EntryRequest& request_;
  const Goal& goal_;
  const BuildOptions& options_;
  int n_, m_;
  EntryFit result_;
  IntegerGrid grid_;
  double last_place_ = std::ldexp(1, -grid_.precision());

  bool exhaustive_ = false;
  double hidden_ = 0;
  std::vector<std::vector<double>> places_;  // By axis: those of the grid of samples.
  std::vector<uint32_t> sizes_;              // Their counts.
  std::vector<double> points_;               // Those of that grid, and then others.
  size_t on_grid_ = 0;
  std::vector<Interval> bands_;  // [points, outputs]
  std::vector<Corner> corners_;  // [points, n + 1]
  std::vector<uint64_t> tops_;   // By table: the largest entry that it may have.
};

}  // namespace

absl::StatusOr<EntryFit> FitEntries(const Axes& axes, const EntryRequest& request,
                                    const BuildOptions& options) {
  return Fitter(axes, request, options).Run();
}

}  // namespace simplexnet::integer
