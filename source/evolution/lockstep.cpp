#include "evolution/lockstep.h"

#include "problem/pointwise.h"
#include "support/containers.h"
#include "support/parallel.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace pinncheck::evolution {
namespace {

/// The integrals of the squares of one field at one time.
struct Squares {
  double size = 0;
  double difference = 0;
};

class Lockstep {
public:
  Lockstep(const forms::Formulation& formulation, const Schedule& schedule, const PairSettings& settings)
      : formulation_(formulation), schedule_(schedule),
        window_({settings.window}), span_{formulation.problem.evolution.value().span.start, settings.end},
        fine_(formulation, schedule, settings.end, settings.fine),
        coarse_(formulation, schedule, settings.end, settings.coarse),
        integrals_(formulation.fields().size()), largest_squares_(formulation.fields().size()),
        last_close_(span_.start) {}

  PairStatistics run(const StretchVisitor& visit) {
    Stretch stretch;
    while (!fine_.is_done()) {
      advance(stretch);
      compare(stretch);
      visit(stretch);
    }
    PairStatistics statistics{fine_.statistics(), coarse_.statistics()};
    for (const Squares& integral : integrals_) {
      statistics.sizes.push_back(std::sqrt(integral.size));
      statistics.differences.push_back(std::sqrt(integral.difference));
    }
    return statistics;
  }

private:
  /// Whether a stretch that has come this far ends here. It is short enough to be kept in the memory, and
  /// long enough to be worth the slices that measuring it takes.
  [[nodiscard]] bool is_complete(const Stretch& stretch) const {
    // By the number of axes.
    constexpr std::array steps_by_axes{32, 128, 12, 12};
    const int max_steps = steps_by_axes.at(formulation_.problem.variables().named_axes());
    constexpr double max_fraction = 0.24;
    const double end = stretch.fine.back()->span.end;
    const auto next_slab = std::ranges::upper_bound(
        schedule_.slabs, end, {}, [](const measure::TimeSlab& slab) { return slab.span.end; });
    const bool meets_switch = next_slab != schedule_.slabs.end() && next_slab->span.start > end;
    // The quadrature in time would take what happens in far shorter steps for a pole.
    constexpr double max_range_of_steps = 1e4;
    const bool spans_many_scales =
        stretch.fine.back()->span.duration() > max_range_of_steps * stretch.fine.front()->span.duration();
    return fine_.is_done() || meets_switch || spans_many_scales || count(stretch.fine) >= max_steps ||
           end - stretch.fine.front()->span.start >= max_fraction * span_.duration();
  }

  void advance(Stretch& stretch) {
    stretch.fine = {fine_.advance()};
    while (!is_complete(stretch))
      stretch.fine.push_back(fine_.advance());
    stretch.span = {stretch.fine.front()->span.start, stretch.fine.back()->span.end};
    std::erase_if(stretch.coarse, [&](const auto& step) { return step->span.end <= stretch.span.start; });
    while (coarse_.time() < stretch.span.end)
      stretch.coarse.push_back(coarse_.advance());
  }

  /// For each field within the window, and last the volume of that as a size.
  [[nodiscard]] std::vector<Squares> squares_at(const Stretch& stretch, double time) const {
    const Step& fine_step = step_at(stretch.fine, time);
    const Step& coarse_step = step_at(stretch.coarse, time);
    const Overlay overlay(formulation_.coarse_mesh(), fine_step, coarse_step);
    const fem::PiecewisePolynomial fine = fine_step.at(time);
    const fem::PiecewisePolynomial coarse = coarse_step.at(time);
    const int n_fields = count(formulation_.fields());
    Table by_cell(count(overlay.cells), 2 * n_fields + 1);
    parallel::for_each_together(count(overlay.cells), [&](int cell) {
      const mesh::MappedPoints points =
          mesh::at_time(mesh::mapped_quadrature(formulation_.coarse_mesh(), overlay.cells[cell],
                                                gauss(fine.pieces[0].degree + 1)),
                        time);
      const Table values = fine.on(overlay.in_fine[cell], points, 0).table;
      const Table differences = values - coarse.on(overlay.in_coarse[cell], points, 0).table;
      const Table window = problem::evaluate(window_, points);
      for (int q = 0; q < points.size(); ++q) {
        const double weight = window[0][q] != 0 ? points.JxW[q] : 0;
        by_cell[cell][2 * n_fields] += weight;
        for (int f = 0; f < n_fields; ++f) {
          const Field& unknown = formulation_.fields()[f];
          for (int c = unknown.first; c < unknown.first + unknown.size; ++c) {
            by_cell[cell][2 * f] += weight * values[c][q] * values[c][q];
            by_cell[cell][2 * f + 1] += weight * differences[c][q] * differences[c][q];
          }
        }
      }
    });
    std::vector<double> sums(2 * n_fields + 2);
    for (int cell = 0; cell < by_cell.rows(); ++cell)
      std::transform(by_cell[cell], by_cell[cell + 1], sums.begin(), sums.begin(), std::plus());
    sums = parallel::sum(sums);
    std::vector<Squares> squares;
    for (int f = 0; f <= n_fields; ++f)
      squares.push_back({sums[2 * f], sums[2 * f + 1]});
    return squares;
  }

  void compare(const Stretch& stretch) {
    // Relative to the largest norm so far. Solutions that differ by the first have nothing more to tell, and
    // up to the second a figure is good to 1% even if the network is far off.
    constexpr double apart = 0.1;
    constexpr double close = 1e-3;
    // A smaller multiple of the error that each step may have is no sign of amplification.
    constexpr double amplification = 30;
    const Quadrature& quadrature = gauss(4);
    for (int q = 0; q < count(quadrature.nodes); ++q) {
      const double time = stretch.span.at(quadrature.nodes[q]);
      const std::vector<Squares> squares = squares_at(stretch, time);
      bool is_close = true;
      for (int f = 0; f < count(integrals_); ++f) {
        integrals_[f].size += stretch.span.duration() * quadrature.weights[q] * squares[f].size;
        integrals_[f].difference += stretch.span.duration() * quadrature.weights[q] * squares[f].difference;
        largest_squares_[f] = std::max(largest_squares_[f], squares[f].size);
        const double allowed = coarse_.statistics().allowed_errors[formulation_.fields()[f].first];
        const bool is_after_jump = schedule_.time_since_jump(time) < schedule_.blind_duration;
        if (is_after_jump ||
            !(std::sqrt(squares[f].difference / squares.back().size) > amplification * allowed))
          continue;
        const double relative_difference = std::sqrt(squares[f].difference / largest_squares_[f]);
        is_close = is_close && relative_difference <= close;
        if (relative_difference > apart)
          give_up(time);
      }
      if (is_close && was_always_close_)
        last_close_ = time;
      was_always_close_ = was_always_close_ && is_close;
    }
  }

  /// Two solutions also drift apart just before they blow up, so the fine one goes on a little.
  [[noreturn]] void give_up(double time) {
    constexpr double further = 0.02;
    constexpr int max_further_steps = 2000;
    for (int step = 0; step < max_further_steps; ++step)
      if (!fine_.is_done() && fine_.time() < time + further * (time - span_.start))
        fine_.advance();
    throw Breakdown(
        Breakdown::Kind::divergence,
        {std::max(last_close_, (span_.start + time) / 2),
         fmt::format("the problem amplifies the smallest errors, as chaos or an instability does: the two "
                     "most accurate solutions have drifted apart by t = {:.4g}",
                     time)});
  }

  const forms::Formulation& formulation_;
  const Schedule& schedule_;
  Tape window_;
  TimeSpan span_;
  Stepper fine_;
  Stepper coarse_;
  /// For each field.
  std::vector<Squares> integrals_;
  std::vector<double> largest_squares_;
  double last_close_;
  bool was_always_close_ = true;
};

} // namespace

Overlay::Overlay(const mesh::CoarseMesh& domain, const Step& fine, const Step& coarse)
    : fine_mesh(fine.mesh), coarse_mesh(coarse.mesh) {
  mesh::HalvedCells halved;
  mesh::add_ancestors(fine.mesh->cells, halved);
  mesh::add_ancestors(coarse.mesh->cells, halved);
  cells = parallel::locally_owned(mesh::leaves_of(domain, halved));
  for (const mesh::Subcell& cell : cells) {
    in_fine.push_back(fine.mesh->index.at(cell));
    in_coarse.push_back(coarse.mesh->index.at(cell));
  }
}

PairStatistics solve_in_lockstep(const forms::Formulation& formulation, const Schedule& schedule,
                                 const PairSettings& settings, const StretchVisitor& visit) {
  return Lockstep(formulation, schedule, settings).run(visit);
}

} // namespace pinncheck::evolution
