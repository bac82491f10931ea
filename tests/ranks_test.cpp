// What happens on several MPI ranks. A case that needs them starts this program again under mpirun.

#include "enclosure/unproven.h"
#include "fem/newton.h"
#include "fixtures.h"
#include "linear_algebra/solver_errors.h"
#include "program.h"
#include "support/parallel.h"
#include "support/rank_errors.h"

using namespace pinncheck;
using namespace pinncheck::testing;

BOOST_AUTO_TEST_SUITE(ranks_test)

/// Far more than any case needs. It turns ranks that wait for one another for ever into a failure.
constexpr int timeout_seconds = 300;
/// The program's exit statuses.
constexpr int input_error_status = 2;
constexpr int computation_error_status = 3;

/// `tests` names a suite or a case.
Run run_tests_on(int ranks, const std::string& tests) {
  const TemporaryFolder folder;
  return run_shell(fmt::format("timeout {} {} -n {} '{}' --run_test={}", timeout_seconds, mpirun(folder),
                               ranks, std::filesystem::read_symlink("/proc/self/exe").string(), tests));
}

Run rerun_on_two_ranks() {
  return run_tests_on(2, "ranks_test/" + boost::unit_test::framework::current_test_case().p_name.get());
}

BOOST_AUTO_TEST_CASE(interior_faces_reach_into_ghost_cells) {
  for (const int ranks : {2, 3}) {
    const Run run = run_tests_on(ranks, "discretization_test");
    BOOST_TEST(run.status == 0, run.out + run.err);
  }
}

template <class Error>
void check_thrown_on_all(const Error& error) {
  const auto fail_on_one = [&] {
    if (parallel::rank() == 1)
      throw Error(error);
  };
  BOOST_TEST(message_of<Error>([&] { parallel::together(fail_on_one); }) == error.what());
}

BOOST_AUTO_TEST_CASE(an_error_on_one_rank_keeps_its_kind_on_all) {
  if (parallel::ranks() == 1) {
    const Run run = rerun_on_two_ranks();
    BOOST_TEST(run.status == 0, run.out + run.err);
    return;
  }
  check_thrown_on_all(InputError("input"));
  check_thrown_on_all(linear_algebra::SingularMatrix());
  check_thrown_on_all(enclosure::Unproven("unproven"));
  check_thrown_on_all(std::bad_alloc());
  double load_factor = 0;
  try {
    parallel::together([] { throw fem::NoConvergence("stalled", 0.25); });
  } catch (const fem::NoConvergence& error) {
    load_factor = error.load_factor;
  }
  BOOST_TEST(load_factor == 0.25);
}

BOOST_AUTO_TEST_CASE(a_rank_that_fails_alone_ends_the_others) {
  if (parallel::ranks() == 1) {
    const Run run = rerun_on_two_ranks();
    BOOST_TEST(run.status == computation_error_status);
    check_mentions(run.err, {"on rank 1: alone"});
    return;
  }
  parallel::together_or_abort([] {
    if (parallel::rank() == 1)
      throw ComputationError("alone");
    parallel::sum(1.0);
  });
}

/// Each rank has a folder of its own, as on a cluster whose machines share no files.
Run run_in_folders(const TemporaryFolder& first, const TemporaryFolder& second,
                   const std::string& arguments) {
  const TemporaryFolder session;
  return run_shell(fmt::format(
      "timeout {5} {0} -n 1 -wdir {1} '{3}' {4} --json : -n 1 -wdir {2} '{3}' {4} --json", mpirun(session),
      first.path().string(), second.path().string(), PROGRAM, arguments, timeout_seconds));
}

BOOST_AUTO_TEST_CASE(a_table_that_one_rank_lacks_is_an_error_on_all) {
  TemporaryFolder first;
  TemporaryFolder second;
  for (TemporaryFolder* folder : {&first, &second}) {
    folder->store("p.toml", scalar_problem("-u_xx = 0", {{"all", "u = x"}}) +
                                "[geometry]\na = 'interval(0, 1)'\n[loss]\ndata = { file = 'table.csv' }");
    folder->store("n.onnx", read_file(PROJECT_FOLDER "/examples/poisson1d/network.onnx", ""));
  }
  first.store("table.csv", "x,u\n0.5,0.5\n");
  for (const std::string arguments :
       {"verify p.toml table.csv", "verify p.toml n.onnx --confirm table.csv", "solve p.toml --at table.csv",
        "eval n.onnx --at table.csv", "stability p.toml n.onnx", "train p.toml -o new.onnx"})
    BOOST_TEST_CONTEXT(arguments) {
      const Run run = run_in_folders(first, second, arguments);
      BOOST_REQUIRE(run.status == input_error_status);
      check_mentions(run.json().at("error"), {"table.csv", "cannot be opened"});
    }
  second.store("table.csv", "x,u\n0.5,0.5\n0.75,0.75\n");
  check_mentions(run_in_folders(first, second, "solve p.toml --at table.csv").err,
                 {"table.csv", "different contents"});
}

BOOST_AUTO_TEST_CASE(a_launcher_chooses_the_transport) {
  // Open MPI lists each setting that it finds in the environment.
  const TemporaryFolder folder;
  const Run run = run_shell(fmt::format("{} --mca mpi_show_mca_params enviro -n 1 '{}' init {}/p.toml",
                                        mpirun(folder), PROGRAM, folder.path().string()));
  BOOST_TEST(run.status == 0);
  check_mentions(run.err, {"mpi_show_mca_params=enviro"});
  BOOST_TEST(run.err.find(" pml=") == std::string::npos);
  BOOST_TEST(run.err.find(" btl=") == std::string::npos);
}

BOOST_AUTO_TEST_SUITE_END()
