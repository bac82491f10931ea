#include "fixtures.h"
#include "forms/built_in_conditions.h"
#include "io/tables/csv.h"
#include "network/builder.h"
#include "program.h"
#include "reference/sampled_errors.h"
#include "support/files.h"

#include <numeric>

using namespace pinncheck;
using namespace pinncheck::testing;

BOOST_AUTO_TEST_SUITE(table_test)

using Names = std::vector<std::string>;
/// The components of a flow in 2D.
const Names flow{"v[0]", "v[1]", "p"};

/// What `read_points` makes of a table.
struct Reading {
  /// The first row's coordinates, then its values.
  std::vector<double> numbers;
  int n_rows = 0;
  Names notes = {};
};

Reading read(const std::string& text, const Names& values, int dim = 2,
             io::ValueKind kind = io::ValueKind::predicted) {
  TemporaryFolder folder;
  Names notes;
  const std::vector<io::PointRow> rows =
      io::read_points(folder.store("t.csv", text), dim, values, &notes, kind);
  Reading reading{.numbers = rows.at(0).coordinates, .n_rows = count(rows), .notes = notes};
  append(reading.numbers, rows[0].values);
  return reading;
}

/// Each table has one row, which gives 1.5, 2, 3 and so on if its columns are matched correctly.
void check_tables(const Names& texts, const Names& values, int dim = 2) {
  std::vector<double> expected(dim + values.size());
  std::iota(expected.begin(), expected.end(), 1.0);
  expected[0] = 1.5;
  for (const std::string& text : texts)
    BOOST_TEST_CONTEXT(text) {
      Reading reading;
      BOOST_TEST(message_of([&] { reading = read(text, values, dim); }) == "(nothing was thrown)");
      BOOST_TEST(reading.numbers == expected, boost::test_tools::per_element());
      BOOST_TEST(reading.n_rows == 1);
    }
}

BOOST_AUTO_TEST_CASE(columns_are_found_by_name_in_any_order) {
  // Each header lists x, y, v[0], v[1] and p, and then columns that must not be taken.
  const std::vector<Names> headers{{"x", "y", "v[0]", "v[1]", "p"},
                                   {"X", "Y", "Vx", "Vy", "P"},
                                   {"x", "y", "v_x_pred", "v_pred_y", "predicted_p", "p_true", "p_error"},
                                   {"x1", "x2", "v1", "v2", "p_hat", "p"},
                                   {"x_0", "x_1", "v_0", "v_1", "pPINN"},
                                   {"Points:0", "Points:1", "v:0", "v:1", "p", "Points:2", "v:2"},
                                   {"x [m]", "y (m)", "u [m/s]", "v [m/s]", "p [Pa]", "t"}};
  std::mt19937 random(1);
  for (const Names& header : headers)
    for (const std::string separator : {",", ";", "\t", " "})
      for (const std::string comment_mark : {"", "# ", "%"}) {
        std::vector<int> order(header.size());
        std::iota(order.begin(), order.end(), 0);
        std::shuffle(order.begin(), order.end(), random);
        Names names;
        Names cells;
        for (const int k : order) {
          names.push_back(header[k]);
          cells.push_back(k == 0 ? "1.5" : std::to_string(k + 1));
        }
        check_tables({comment_mark + joined(names, separator) + "\n" + joined(cells, separator) + "\n"},
                     flow);
      }
}

BOOST_AUTO_TEST_CASE(tables_are_read_as_programs_write_them) {
  check_tables({"# y,x,p,u\n2 1.5 4 3\n", "# columns: y x p u\n2,1.5,4,3\n", "y x p u\n2,1.5,4,3\n",
                "Run 7\ntime,0.5\ny,x,p,u\nm,m,Pa,K\n2,1.5,4,3\n", ",0,1,2,3\n0,1.5,2,3,4\n",
                "\"x\" \"y\" \"p\" \"u\"\n\"1\" 1.5 2 4 3\n", "name,x,y,p,u\nA,1.5,2,4,3\n",
                "# x, y_true, y_pred\n1.5 2 9 9 3 4\n", "x,y,out0,out1\n1.5,2,3,4\n", "r,z,p,u\n1.5,2,4,3\n",
                "x,y,pressure,u\n1.5,2,4,3\n", "x,y,u,p,pred_0,pred_1\n1.5,2,9,9,3,4\n",
                "x,y,p(x,y),u(x,y)\n1.5,2,4,3\n", "# p and u here\n1.5 2 3 4\n", "u\n1.5,2,3,4,\n",
                "1.5D+00 2.0D+00 3.0D+00 40.0D-01\n"},
               {"u", "p"});
  check_tables({"x,y,t,T\n1.5,2,4,3\n", "x,y,t_pred,T_pred\n1.5,2,4,3\n"}, {"T", "t"});
  check_tables({"x,t,T\n1.5,9,2\n", "x,y\n1.5,2\n", "x,T_x,T\n1.5,9,2\n", "x,y_true,y_pred\n1.5,9,2\n"},
               {"T"}, 1);
  check_tables({"t,x\n1.5,2\n", "id,a,b\n7,1.5,2\n", "1.5,2,a remark\n"}, {});
}

BOOST_AUTO_TEST_CASE(measurements_are_not_predictions) {
  const std::string text = "x,u_pred,u_true\n0.5,1,2\n";
  BOOST_TEST(read(text, {"u"}, 1).numbers.at(1) == 1);
  BOOST_TEST(read(text, {"u"}, 1, io::ValueKind::measured).numbers.at(1) == 2);
}

BOOST_AUTO_TEST_CASE(what_was_matched_is_said) {
  BOOST_TEST(read("x,y,u\n0.5,1,2\n", {"u"}).notes.empty());
  check_mentions(joined(read("x,y,u,u_nn\n0.5,1,2,3\n", {"u"}).notes),
                 {"t.csv:1", "u from 'u_nn'", "Not used: 'u'"});
  check_mentions(joined(read("0.5,1,2,3\n", {"u", "p"}).notes), {"order x, y, u, p"});
  check_mentions(joined(read("0,1,2\n0.5,1,2\n", {"u"}).notes), {"t.csv:1", "pandas"});
  check_mentions(joined(read("x,u\nO.5,7\n0.5,1\n", {"u"}, 1).notes), {"t.csv:2", "passed over"});
}

BOOST_AUTO_TEST_CASE(every_command_says_what_it_matched) {
  TemporaryFolder folder;
  const std::string table = folder.store("t.csv", "u_pred,u_true,x\n1,3,0.5\n").string();
  const std::string problem =
      folder
          .store("p.toml",
                 scalar_problem("u_xx = 0", {{"all", "u = 2*x"}}) +
                     "[geometry]\na = 'interval(0, 1)'\n[network]\noutputs = { u = '1 + 0*out[0]' }\n"
                     "[loss]\ndata = { file = 't.csv' }")
          .string();
  const std::string problem_and_network = problem + " examples/poisson1d/network.onnx";
  check_mentions(run_program("verify " + problem + " " + table).err, {"u from 'u_pred'"});
  check_mentions(run_program("verify " + problem_and_network + " --confirm " + table).err,
                 {"u from 'u_pred'"});
  check_mentions(run_program("solve " + problem + " --at " + table).err, {"x from 'x'"});
  check_mentions(run_program(fmt::format("train {0} -o {0}.onnx --adam-steps 1 --steps 0", problem)).err,
                 {"u from 'u_true'"});
  const Run run = run_program("stability --json " + problem_and_network);
  check_mentions(run.err, {"u from 'u_true'"});
  // The ansatz is 1 everywhere, and the measured value is 3.
  BOOST_TEST(run.json().at("loss").at("data").at("mean") == (3 - 1) * (3 - 1));
}

BOOST_AUTO_TEST_CASE(ambiguous_columns_are_refused) {
  for (const std::string header :
       {"x,y,pressure,vel_x,vel_y", "x,y,b_y,b_x,p", "x,y,p,a,b", "x,y,vx,vy,p_error", "x,y,vx,vy,error",
        "x,y,vx,v0,p", "t,x,vx,vy,p", "x,x,vx,vy,p"})
    check_mentions(message_of([&] { read(header + "\n0.5,1,2,3,4\n", flow); }),
                   {"t.csv:1", "x, y, v[0], v[1], p"});
  check_mentions(message_of([] { read("x,y,u_nn,u_pinn\n0.5,1,2,3\n", {"u"}); }), {"'u_nn' and 'u_pinn'"});
}

BOOST_AUTO_TEST_CASE(a_damaged_row_is_refused_wherever_it_stands) {
  for (const std::string row : {",0.5,7.5", ",,7.5", "0.5,7.5", "NA,NA,NA", "abc,0.5,7.5", "0,5,0.5,7.5"})
    for (const std::string header : {"x,y,u\n", "\n"}) {
      const std::string sound_rows = "0.5,0.5,1\n0.25,0.5,1\n";
      check_mentions(message_of([&] { read(header + row + "\n" + sound_rows, {"u"}); }), {"t.csv:2"});
      check_mentions(message_of([&] { read(header + sound_rows + row, {"u"}); }), {"t.csv:4"});
    }
  check_mentions(message_of([] { read("x y u t\n0.5 1 9\n0.5 0.5 1 9\n0.5 0.5 1 9\n", {"u"}); }),
                 {"t.csv:2"});
}

/// The errors of a table of predictions, with u = 0 on the left and u = 1 on the right. The mesh does not
/// follow the jumps in `equation`.
reference::SampledErrors errors_on_cut_cells(const std::string& equation, const std::string& table) {
  const forms::Formulation formulation =
      problem_of(scalar_problem(equation, {{"left", "u = 0"}, {"right", "u = 1"}}) +
                     "[discretization]\nmax_unknowns = 3000\n",
                 box_mesh(Cells::quadrilaterals, 4));
  TemporaryFolder folder;
  return reference::compare_predictions(
      formulation, reference::read_predictions(formulation.problem, folder.store("t.csv", table)), 1.0);
}

BOOST_AUTO_TEST_CASE(the_uncertainty_of_predictions_covers_cut_cells) {
  // The film has half of all resistance, so u(0.5) = 0.75. A reference that misses it has 0.5.
  const reference::SampledErrors film =
      errors_on_cut_cells("div(if(x > 0.3 and x < 0.3000001, 1e-7, 1)*grad(u)) = 0", "0.5,0.5,0.51\n");
  BOOST_REQUIRE(film.errors.at(0).norms.size() == 2); // rms and max
  for (const auto& [norm, error] : film.errors[0].norms)
    check_mentions(error.reason(), {"inside a cell"});
  check_mentions(joined(film.warnings), {"in rms cannot be given", "in max cannot be given"});
  // Left of the source, u = (1 + 10 * 0.63^2) x.
  const reference::SampledErrors source =
      errors_on_cut_cells("-laplacian(u) = if(x > 0.37, 20, 0)", "0.2,0.5,2\n");
  // Cut cells converge slowly, so the uncertainty may be large. What counts is that it covers the exact
  // error.
  constexpr double max_relative_uncertainty = 0.5;
  check_error(source.errors.at(0).norms.at(Norm::l2), 2 - 0.2 * (1 + 10 * 0.63 * 0.63),
              max_relative_uncertainty);
}

BOOST_AUTO_TEST_CASE(a_prediction_on_an_interface_takes_the_branch_of_the_network) {
  const forms::Formulation formulation =
      problem_of(scalar_problem("laplacian(u) = 0", {{"all", "u = 0"}}), box_mesh(Cells::quadrilaterals, 2));
  TemporaryFolder folder;
  const reference::Predictions predictions =
      reference::read_predictions(formulation.problem, folder.store("t.csv", "0.5,0.25,0.5\n"));
  // The network is x + 1 on one side of x = 0.5, and x on the other and on that line.
  for (const double sign : {1, -1}) {
    network::GraphBuilder builder(2);
    const network::Operands x{builder.input()[0]};
    const network::Operands u =
        builder.choose(builder.affine(x, sign, -sign / 2), builder.affine(x, 1, 1), x);
    const network::Network network{"two", std::make_shared<const network::Graph>(builder.finish(u))};
    // Only rounding is allowed for: the other branch would differ by 1.
    BOOST_TEST(reference::confirm(formulation.problem, forms::checked_ansatz(formulation, network),
                                  predictions) < 1e-12);
  }
}

BOOST_AUTO_TEST_SUITE_END()
