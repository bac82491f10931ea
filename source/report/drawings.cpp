#include "report/drawings.h"

#include "support/containers.h"
#include "support/parallel.h"

namespace pinncheck::report {
namespace {

Column column_of(const Field& unknown, const std::string& kind) {
  return {
      .field = unknown.name, .kind = kind, .is_vector = unknown.is_vector, .is_complex = unknown.is_complex};
}

void add_columns(const problem::Problem& problem, const std::string& kind, Drawing& drawing) {
  for (const Field& unknown : problem.fields())
    drawing.columns.push_back(column_of(unknown, kind));
}

/// The rows of all tables, one below the other.
Table stacked(const std::vector<Table>& tables) {
  int rows = 0;
  for (const Table& table : tables)
    rows += table.rows();
  Table all(rows, tables[0].points());
  double* next = all[0];
  for (const Table& table : tables)
    next = std::copy(table[0], table[table.rows()], next);
  return all;
}

/// The columns of a comparison, and the coordinates at which each is worst.
struct ComparedColumns {
  std::vector<Column> columns;
  std::vector<std::optional<double>> worst_times;
};

ComparedColumns columns_of(const reference::Comparison& comparison, bool has_solution) {
  const problem::Problem& problem = comparison.verifier.formulation().problem;
  ComparedColumns all;
  const auto add = [&](const std::string& kind,
                       const std::function<std::vector<double>(int field)>& worst_point) {
    for (int f = 0; f < count(problem.fields()); ++f) {
      Column& column = all.columns.emplace_back(column_of(problem.fields()[f], kind));
      std::optional<double>& time = all.worst_times.emplace_back();
      std::vector<double> coordinates = worst_point ? worst_point(f) : std::vector<double>();
      if (coordinates.empty())
        continue;
      if (problem.evolution) {
        time = coordinates.back();
        coordinates.pop_back();
      }
      column.worst = point_at(coordinates);
    }
  };
  add("network", {});
  if (has_solution) {
    add("reference", {});
    add("error", [&](int f) { return comparison.verification.errors[f].worst_point; });
  }
  const std::optional<Residuals>& residuals = comparison.verification.residuals;
  add("residual",
      [&](int f) { return residuals ? residuals->equations[f].worst_point : std::vector<double>(); });
  return all;
}

/// The rows for those columns.
class ComparedValues {
public:
  explicit ComparedValues(const reference::Comparison& comparison)
      : network_(comparison.approximation.ansatz,
                 problem::all_components(comparison.verifier.formulation().components())),
        residual_(comparison.approximation.original, comparison.verifier.formulation().problem.residuals()) {}

  /// `solution` may be empty. `means` are the parameters of the ansatz.
  Table operator()(const mesh::MappedPoints& at, const fem::FieldFunction& solution,
                   const std::vector<double>& means = {}) const {
    std::vector<Table> tables{network_(at, means)};
    if (solution) {
      tables.push_back(solution(at, 0).table);
      tables.push_back(tables[0] - tables[1]);
    }
    tables.push_back(residual_(at));
    return stacked(tables);
  }

private:
  problem::Formula network_;
  problem::Formula residual_;
};

std::vector<mesh::Subcell> own_coarse_cells(const problem::Problem& problem) {
  return parallel::locally_owned(mesh::all_coarse_cells(problem.coarse_mesh));
}

/// `drawing`, whose function needs points with a time.
Drawing at_time(Drawing drawing, double time) {
  drawing.values = [values = drawing.values, time](const mesh::MappedPoints& at) {
    return values(mesh::at_time(at, time));
  };
  return drawing;
}

} // namespace

Drawing draw_fields(const problem::Problem& problem, const std::vector<mesh::Subcell>& active_cells,
                    const fem::FieldFunction& fields, const std::string& kind) {
  Drawing drawing{active_cells,
                  {},
                  [fields](const mesh::MappedPoints& at) { return fields(at, 0).table; },
                  problem.variables().axes};
  add_columns(problem, kind, drawing);
  return drawing;
}

Drawing side_by_side(const std::vector<Drawing>& drawings) {
  Drawing all = drawings.at(0);
  for (int k = 1; k < count(drawings); ++k)
    append(all.columns, drawings[k].columns);
  all.values = [drawings](const mesh::MappedPoints& at) {
    std::vector<Table> tables;
    for (const Drawing& drawing : drawings)
      tables.push_back(drawing.values(at));
    return stacked(tables);
  };
  return all;
}

Drawing draw_comparison(const reference::Comparison& comparison) {
  const reference::Verifier& verifier = *comparison.verifier.stationary;
  return {.active_cells = verifier.active_cells(),
          .columns = columns_of(comparison, verifier.has_solution()).columns,
          .values = [values = ComparedValues(comparison), solution = verifier.solution()](
                        const mesh::MappedPoints& at) { return values(at, solution); },
          .axis_names = verifier.formulation().problem.variables().axes};
}

Animation animate_solution(const reference::EvolutionVerifier& verifier) {
  const problem::Problem& problem = verifier.formulation().problem;
  Animation animation{.span = verifier.span(), .play = {}, .columns = draw_fields(problem, {}, {}).columns};
  animation.worst_times.resize(animation.columns.size());
  animation.play = [&](const std::vector<double>& times, const Animation::Visitor& visit) {
    verifier.visit_snapshots(times, [&](const reference::Snapshot& snapshot) {
      visit(snapshot.time,
            at_time(draw_fields(problem, parallel::locally_owned(snapshot.cells), snapshot.fields),
                    snapshot.time));
    });
  };
  return animation;
}

Animation animate_comparison(const reference::Comparison& comparison) {
  const reference::EvolutionVerifier& verifier = *comparison.verifier.in_time;
  const ComparedColumns all = columns_of(comparison, verifier.has_solution());
  Animation animation{
      .span = verifier.span(), .play = {}, .columns = all.columns, .worst_times = all.worst_times};
  animation.play = [&, columns = all.columns](const std::vector<double>& times,
                                              const Animation::Visitor& visit) {
    const ComparedValues values(comparison);
    const auto show = [&](const reference::Snapshot& snapshot) {
      const std::vector<double> means =
          reference::means_at(verifier.formulation(), comparison.approximation, snapshot.time).values;
      const auto at_points = [&](const mesh::MappedPoints& at) { return values(at, snapshot.fields, means); };
      visit(snapshot.time, at_time({parallel::locally_owned(snapshot.cells), columns, at_points,
                                    verifier.formulation().problem.variables().axes},
                                   snapshot.time));
    };
    if (verifier.has_solution()) {
      verifier.visit_snapshots(times, show);
      return;
    }
    for (const double time : times)
      show({.time = time,
            .cells = mesh::all_coarse_cells(verifier.formulation().coarse_mesh()),
            .fields = {}});
  };
  return animation;
}

Animation animate_ansatz(const problem::Problem& problem, const problem::Ansatz& ansatz,
                         const std::string& kind) {
  const Drawing drawing =
      draw_fields(problem, own_coarse_cells(problem), reference::as_function(ansatz), kind);
  const auto play = [drawing](const std::vector<double>& times, const Animation::Visitor& visit) {
    for (const double time : times)
      visit(time, at_time(drawing, time));
  };
  return {.span = problem.evolution.value().span,
          .play = play,
          .columns = drawing.columns,
          .worst_times = std::vector<std::optional<double>>(drawing.columns.size())};
}

} // namespace pinncheck::report
