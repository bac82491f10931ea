#define BOOST_TEST_MODULE pinncheck
#include <boost/test/unit_test.hpp>

#include <pinncheck/session.h>

using pinncheck::Session;
BOOST_TEST_GLOBAL_FIXTURE(Session);
