#define BOOST_TEST_MODULE pinncheck
#include <boost/test/unit_test.hpp>

#include "support/serial_blas.h"

#include <pinncheck/session.h>

using pinncheck::SerialBlas;
using pinncheck::Session;
BOOST_TEST_GLOBAL_FIXTURE(Session);
// Most tests call below the public functions, which would see to this.
BOOST_TEST_GLOBAL_FIXTURE(SerialBlas);
