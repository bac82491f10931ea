// The library within another program: see host/main.cpp.

#include "program.h"

#include <boost/test/unit_test.hpp>

using namespace pinncheck::testing;

namespace {

void check_host(const std::string& trial, int ranks) {
  const Run run = run_program(trial, ranks, "-host");
  BOOST_TEST(run.status == 0, trial << ": " << run.err);
  BOOST_TEST(run.out + run.err == "");
}

} // namespace

BOOST_AUTO_TEST_SUITE(host_test)

BOOST_AUTO_TEST_CASE(sessions_may_nest_and_follow_each_other) {
  check_host("sessions", 1);
}

BOOST_AUTO_TEST_CASE(the_host_may_run_mpi_itself) {
  check_host("own_mpi", 2);
}

BOOST_AUTO_TEST_CASE(blas_gets_its_threads_back) {
  check_host("blas", 1);
}

BOOST_AUTO_TEST_CASE(calls_from_two_threads_take_turns) {
  check_host("threads", 1);
}

BOOST_AUTO_TEST_CASE(one_rank_can_stop_all) {
  check_host("stop", 2);
}

BOOST_AUTO_TEST_CASE(ranks_must_give_the_same_arguments) {
  check_host("different_arguments", 2);
}

BOOST_AUTO_TEST_CASE(a_missing_session_is_named) {
  check_host("no_session", 1);
}

BOOST_AUTO_TEST_SUITE_END()
