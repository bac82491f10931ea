// What a long step tells, and how it is broken off.

#include "fixtures.h"
#include "support/progress.h"

#include <thread>

using namespace pinncheck;
using namespace pinncheck::testing;

BOOST_AUTO_TEST_SUITE(progress_test)

BOOST_AUTO_TEST_CASE(a_long_step_repeats_its_text) {
  std::vector<std::string> texts;
  const MonitorScope scope({.on_progress = [&](const std::string& text) { texts.push_back(text); }});
  show_progress("Solving");
  std::this_thread::sleep_for(std::chrono::milliseconds(1100));
  throw_if_stop_requested();
  BOOST_REQUIRE(texts.size() == 2);
  BOOST_TEST((texts[1].starts_with("Solving (") && texts[1].ends_with(" s)")));
}

BOOST_AUTO_TEST_CASE(a_time_limit_stops_work_only_while_it_lives) {
  const auto now = std::chrono::steady_clock::now();
  {
    const TimeLimit limit(now + std::chrono::hours(1));
    BOOST_CHECK_NO_THROW(throw_if_stop_requested());
  }
  {
    const TimeLimit limit(now - std::chrono::seconds(1));
    check_mentions(message_of<Interrupted>(throw_if_stop_requested), {"the time ran out"});
  }
  BOOST_CHECK_NO_THROW(throw_if_stop_requested());
}

BOOST_AUTO_TEST_SUITE_END()
