#include "core/methods/integer/planner.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "core/methods/draws.h"
#include "core/network/integer_layout.h"
#include "core/status_macros.h"

namespace simplexnet::integer {
namespace {

constexpr int kLines = 40;
// Lines are drawn from a box that is this much larger, and so some lie on the faces, where
// functions tend to be hardest.
constexpr double kLineSpread = 1.4;
// Of a cell. They are uneven, so that no period hides between them.
constexpr std::array kShares = {0.13, 0.31, 0.5, 0.71, 0.89};
constexpr int kSurveyCells = 64, kShapePasses = 2;
constexpr double kTrustedLoad = 4;
// In counts. Below half a count of tolerance, only exact values have a chance.
constexpr double kLeastRoom = 1.0 / 16;

constexpr double kTypicalEntryBytes = 2;
constexpr double kBytesPerSearchedBlock = 4;
// A search takes two or three times the instructions of a directory, so it has to halve the
// header, code included.
constexpr double kSearchHandicap = 2, kSearchCodeBytes = 40, kCodeBytes = 90;
// A block of up to this many bits, times an entry of 16, fits 32. It is not worth a directory of
// more than 2^kSpareBits entries.
constexpr int kCheapBlockBits = 16, kSpareBits = 4;
// A directory's entries need as many more bits as its largest block has over its smallest.
constexpr std::array kSpans = {0, 1, 2, 3, kMaxBlockBits};

double Room(const Goal& goal, Interval band) {
  const double half = (band.hi - band.lo) / 2;
  return goal.whole ? std::max(half - 0.5, kLeastRoom) : half;
}

}  // namespace

// Halves the axis again and again, and keeps a block whole wherever that takes no more cells.
class Planner::AxisSearch {
 public:
  // Each cell adds `slab` entries to each table.
  AxisSearch(Planner& planner, int axis, double load, double slab)
      : planner_(planner),
        axis_(axis),
        load_(load),
        width_(planner.goal_->widths[axis]),
        top_(std::bit_width<uint64_t>(width_ - 1)),
        cell_bytes_(kTypicalEntryBytes * planner.goal_->outputs * slab),
        most_cells_(kMaxTableEntries) {}

  std::optional<IntegerAxis> Run() {
    const int most_bits = top_ <= kCheapBlockBits + kSpareBits ? std::min(top_, kCheapBlockBits)
                                                               : std::min(top_, kMaxBlockBits);
    const std::optional<IntegerAxis> searched = Cut(0, most_bits, /*searched=*/true);
    if (!searched) return std::nullopt;
    std::optional<IntegerAxis> best;
    double bytes = kSearchHandicap * (Bytes(*searched) + kSearchCodeBytes) + kCodeBytes;
    const double least = cell_bytes_ * static_cast<double>(searched->cells()) / 2;
    for (int bits = most_bits; bits >= 0; --bits) {
      const auto directory = static_cast<double>(width_ >> bits);
      if (least + directory >= bytes || directory > kMaxTableEntries) break;
      for (const int span : kSpans) {
        most_cells_ = std::min<double>(kMaxTableEntries, bytes / cell_bytes_);
        std::optional<IntegerAxis> axis = Cut(bits, std::min(bits + span, most_bits), false);
        if (axis && Bytes(*axis) < bytes) {
          bytes = Bytes(*axis);
          best = std::move(axis);
        }
        if (bits + span >= most_bits) break;
      }
    }
    return best ? best : searched;
  }

 private:
  double Bytes(const IntegerAxis& axis) const {
    return cell_bytes_ * static_cast<double>(axis.cells()) +
           static_cast<double>(AxisArrays::Of(axis).bytes());
  }

  std::optional<IntegerAxis> Cut(int least_bits, int most_bits, bool searched) {
    least_bits_ = least_bits;
    result_ = {.width = width_, .blocks = {}, .searched = searched};
    for (int64_t start = 0; start < width_; start += int64_t{1} << most_bits) {
      if (!Cover(start, most_bits)) return std::nullopt;
    }
    return result_;
  }

  double CellsSoFar() const { return result_.blocks.empty() ? 0 : 1.0 * result_.cells(); }
  double NextCell() const {
    return result_.blocks.empty() ? 0
                                  : result_.blocks.back().first_cell + result_.blocks.back().cells;
  }

  // Appends the blocks of one stretch. False if there are too many cells.
  bool Cover(int64_t start, int bits) {
    if (start >= width_) return true;
    const double before = NextCell(), left = most_cells_ - before;
    const size_t blocks = result_.blocks.size();
    // Two cells are as few as two halves can have.
    int64_t cells = CellsFor(start, bits, bits == least_bits_ ? left : std::min(left, 2.0));
    if (cells == 0) {
      if (bits == least_bits_ || !Cover(start, bits - 1) ||
          !Cover(start + (int64_t{1} << (bits - 1)), bits - 1)) {
        return false;
      }
      const double after = result_.blocks.back().end() < width_ ? NextCell() : CellsSoFar();
      const auto fewer_blocks = static_cast<double>(result_.blocks.size() - blocks - 1);
      const double saved = result_.searched ? fewer_blocks * kBytesPerSearchedBlock : 0;
      cells = CellsFor(start, bits, after - before + saved / cell_bytes_);
      if (cells == 0) return true;
      result_.blocks.resize(blocks);
    }
    result_.Append(bits, cells);
    return true;
  }

  // A count that keeps to the load, or 0 if more than `most` of its cells would be in the domain.
  int64_t CellsFor(int64_t start, int bits, double most) {
    const double size = std::ldexp(1, bits);
    const double inside = std::min(1.0, static_cast<double>(width_ - start) / size);
    // The error of a smooth function goes as a cell's square. At a jump it stays.
    double least_growth = 1.0 / 256;
    for (double cells = 1; planner_.status_.ok(); least_growth *= 1.5) {
      if (2 * cells > size) cells = size;  // Each point has its own entry.
      if (std::ceil(cells * inside) > most) break;
      const double load = planner_.LoadOf(axis_, start, bits, std::llround(cells));
      if (load <= load_) return std::llround(cells);
      cells = std::ceil(cells * std::max(std::sqrt(load / load_), 1 + least_growth));
    }
    return 0;
  }

  Planner& planner_;
  int axis_;
  double load_;
  int64_t width_;
  int top_;
  double cell_bytes_, most_cells_;
  int least_bits_ = 0;
  IntegerAxis result_;
};

Planner::Planner(const Goal& goal) : goal_(&goal), probes_(goal.dimension()) {
  Draws draws;
  for (int i = 0; i < (goal.dimension() == 1 ? 1 : kLines); ++i) {
    Point& line = lines_.emplace_back();
    for (const int64_t width : goal.widths) {
      const double share = std::clamp(0.5 + kLineSpread * (draws.Next() - 0.5), 0.0, 1.0);
      line.push_back(std::round(share * static_cast<double>(width)));
    }
  }
  std::ranges::sort(lines_);
  for (const Point& point : goal.probes) AddProbe(point);
}

absl::StatusOr<Planner> Planner::Make(const Goal& goal) {
  Planner planner(goal);
  SN_RETURN_IF_ERROR(planner.Survey());
  return planner;
}

absl::Status Planner::Survey() {
  double entries = 1;
  for (int a = 0; a < goal_->dimension(); ++a) {
    const auto width = static_cast<double>(goal_->widths[a]);
    const double count = std::min<double>(kSurveyCells, std::ceil(width / 2)), step = width / count;
    double cells = 0;
    for (int i = 0; i < count; ++i) {
      // A chord says little of a function that swings about it, so shorter ones are tried too.
      double density = 0;
      double length = step, load = HUGE_VAL;
      while (load > kTrustedLoad && length >= 2) {
        const double from = i * step + (step - length) / 2;
        load = LoadOfCell(a, from, from + length);
        density = std::max(density, std::sqrt(load) / length);
        length /= std::sqrt(load);
      }
      cells += step * std::min(1.0, density);
    }
    rough_cells_.push_back(std::max(1.0, std::ceil(cells)));
    entries *= rough_cells_.back() + 1;
  }
  for (int pass = 0; goal_->dimension() > 1 && entries <= kMaxTableEntries && pass < kShapePasses;
       ++pass) {
    SN_ASSIGN_OR_RETURN(std::optional<Axes> axes, Plan(1));
    if (!axes) break;
    reference_ = *std::move(axes);
    for (size_t a = 0; a < reference_.size(); ++a) rough_cells_[a] = 1.0 * reference_[a].cells();
    loads_.clear();
  }
  return status_;
}

double Planner::rough_bytes() const {
  return reference_.empty() ? HUGE_VAL : PlannedBytes(reference_, goal_->outputs);
}

void Planner::AddProbe(const Point& point) {
  for (int a = 0; a < goal_->dimension(); ++a) {
    probes_[a].insert(std::ranges::upper_bound(probes_[a], point[a]), point[a]);
  }
  if (goal_->dimension() > 1) lines_.push_back(point);
  loads_.clear();
}

absl::StatusOr<std::optional<Axes>> Planner::Plan(double load) {
  Axes axes;
  double entries = 1;
  for (int a = 0; a < goal_->dimension(); ++a) {
    double slab = 1;
    for (int b = 0; b < goal_->dimension(); ++b) slab *= b == a ? 1 : rough_cells_[b] + 1;
    std::optional<IntegerAxis> axis = AxisSearch(*this, a, load, slab).Run();
    SN_RETURN_IF_ERROR(status_);
    if (!axis) return std::nullopt;
    entries *= static_cast<double>(axis->cells() + 1);
    axes.push_back(*std::move(axis));
  }
  return entries <= kMaxTableEntries ? std::optional(std::move(axes)) : std::nullopt;
}

double Planner::LoadOf(int axis, int64_t start, int64_t bits, int64_t cells) {
  if (cells == int64_t{1} << bits) return 0;
  const auto [entry, is_new] = loads_.try_emplace({axis, start, bits, cells}, 0);
  const auto place = [&](int64_t i) {
    return static_cast<double>(start) + static_cast<double>(i << bits) / static_cast<double>(cells);
  };
  const auto width = static_cast<double>(goal_->widths[axis]);
  for (int64_t i = 0; is_new && i < cells; ++i) {
    const double from = place(i);
    if (from >= width) break;
    entry->second = std::max(entry->second, LoadOfCell(axis, from, std::min(place(i + 1), width)));
  }
  return entry->second;
}

double Planner::CellWidth(int axis, double u) const {
  if (reference_.empty()) return static_cast<double>(goal_->widths[axis]);
  const IntegerAxis::Block& block = reference_[axis].BlockAt(std::llround(u));
  return static_cast<double>(std::min(block.end() - block.start, goal_->widths[axis])) /
         static_cast<double>(block.cells);
}

// The chord joins the function's values at the cell's ends, which are taken linear between
// integers. With several axes, the error along the cell's diagonal also has the mixed differences,
// and each axis answers for an equal part of it.
double Planner::LoadOfCell(int axis, double from, double to) {
  const int n = goal_->dimension(), m = goal_->outputs;
  const double last = std::min(std::ceil(to), static_cast<double>(goal_->widths[axis]));
  places_ = {std::floor(from), std::ceil(from), std::floor(to), last};
  for (const double share : kShares) places_.push_back(std::round(std::lerp(from, to, share)));
  places_.insert(places_.end(), std::ranges::upper_bound(probes_[axis], from),
                 std::ranges::upper_bound(probes_[axis], to));

  // Each line has its places, and then two points for each other axis.
  points_.clear();
  std::vector<double> signs;
  const double growth = (to - from) / CellWidth(axis, (from + to) / 2);
  for (Point point : lines_) {
    const auto add = [&](double place) {
      point[axis] = place;
      points_.insert(points_.end(), point.begin(), point.end());
    };
    std::ranges::for_each(places_, add);
    for (int b = 0; b < n; ++b) {
      if (b == axis) continue;
      const double u = point[b], width = static_cast<double>(goal_->widths[b]);
      const double step = std::max(1.0, std::round(growth * CellWidth(b, u)));
      signs.push_back(2 * u < width ? 1 : -1);
      point[b] = std::clamp(u + signs.back() * step, 0.0, width);
      add(places_[0]);
      add(places_[3]);
      point[b] = u;
    }
  }
  const size_t count = points_.size() / n, per_line = count / lines_.size();
  bands_.resize(count * m);
  work_ += static_cast<double>(count);
  if (status_.ok()) status_ = goal_->bands(points_, bands_);
  if (!status_.ok()) return 0;

  double load = 0;
  for (size_t line = 0; line < lines_.size(); ++line) {
    for (int k = 0; k < m; ++k) {
      const auto band = [&](size_t i) { return bands_[(line * per_line + i) * m + k]; };
      const auto value = [&](size_t i) { return band(i).mid(); };
      const double left = std::lerp(value(0), value(1), from - places_[0]);
      const bool flat = !goal_->stretches.empty() && goal_->Direction(k, from, to) == 0;
      const double right = flat ? left : std::lerp(value(2), value(3), to - places_[2]);
      double twist = 0;
      for (int b = 0; b < n - 1; ++b) {
        const size_t i = places_.size() + 2 * b;
        twist += signs[line * (n - 1) + b] * (value(i + 1) - value(i) - (value(3) - value(0)));
      }
      Interval along = {0, 0}, across = {0, 0};
      for (size_t i = 0; i < places_.size(); ++i) {
        const double s = (places_[i] - from) / (to - from), room = Room(*goal_, band(i));
        if (s < 0 || s > 1) continue;
        const double error = value(i) - std::lerp(left, right, s);
        along = Hull(along, Interval::Point(error / room));
        across = Hull(across, Interval::Point((error - twist * s * (1 - s) / 2) / room));
      }
      load = std::max({load, (along.hi - along.lo) / 2, n * (across.hi - across.lo) / 2});
    }
  }
  return load;
}

double PlannedBytes(const Axes& axes, int outputs) {
  double entries = outputs, bytes = 0;
  for (const IntegerAxis& axis : axes) {
    entries *= static_cast<double>(axis.cells() + 1);
    bytes += static_cast<double>(AxisArrays::Of(axis).bytes());
  }
  return bytes + kTypicalEntryBytes * entries;
}

}  // namespace simplexnet::integer
