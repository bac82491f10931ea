#include "fixtures.h"
#include "io/hdf5_file.h"
#include "support/files.h"

using namespace pinncheck;
using namespace pinncheck::testing;

/// Every stored number is exact in binary, so values are compared exactly.
BOOST_AUTO_TEST_SUITE(hdf5_test)

std::string file_bytes() {
  return read_file(PROJECT_FOLDER "/tests/data/hdf5/sample.h5", "test");
}

BOOST_AUTO_TEST_CASE(numbers_names_and_attributes_are_read) {
  const io::Hdf5File file(file_bytes(), "s.h5");
  BOOST_TEST(file.array("/layer/kernel").shape == (std::vector{2LL, 3LL}));
  BOOST_TEST(file.array("/layer/kernel").values == (std::vector{0.0, 0.25, 0.5, 0.75, 1.0, 1.25}));
  BOOST_TEST(file.array("layer/half").shape.empty());
  BOOST_TEST(file.array("layer/half").values == std::vector{-1.5});
  BOOST_TEST(file.array("layer/ids").values == (std::vector{7.0, 4e9}));
  BOOST_TEST(file.text_attribute("layer", "name").value_or("") == "dense");
  BOOST_TEST(file.text_attribute("layer", "fixed").value_or("") == "tanh");
  BOOST_TEST(!file.text_attribute("layer", "units"));
  BOOST_TEST(!file.text_attribute("/", "name"));
  std::map<io::Hdf5Member::Kind, std::vector<std::string>> paths;
  for (const io::Hdf5Member& member : file.members())
    paths[member.kind].push_back(member.path);
  BOOST_TEST(joined(paths[io::Hdf5Member::Kind::group]) == "layer");
  BOOST_TEST(joined(paths[io::Hdf5Member::Kind::other]) == "link");
  BOOST_TEST(paths[io::Hdf5Member::Kind::dataset].size() == 9);
  BOOST_TEST(file.members("/layer").at(1).path == "layer/ids");
}

BOOST_AUTO_TEST_CASE(what_is_not_in_the_file_is_refused) {
  const io::Hdf5File file(file_bytes(), "s.h5");
  const std::map<std::string, std::string> reasons{
      {"link", "not followed"}, {"external", "other files"}, {"virtual", "other files"},
      {"plugin", "filter"},     {"huge", "limit"},           {"unwritten", "never written"},
      {"words", "no array"},    {"layer", "no array"},       {"absent", "missing"}};
  for (const auto& entry : reasons)
    check_mentions(message_of([&] { return file.array(entry.first); }), {"s.h5", entry.first, entry.second});
  check_mentions(message_of([] { return io::Hdf5File(file_bytes().substr(0, 1500), "s.h5").members(); }),
                 {"s.h5", "truncated"});
  // A refusal leaves the file usable.
  BOOST_TEST(file.array("layer/half").values == std::vector{-1.5});
}

BOOST_AUTO_TEST_CASE(a_damaged_file_is_read_or_refused) {
  const std::string intact = file_bytes();
  // A prime, so that the damage falls on each byte of a word in turn.
  constexpr int stride = 211;
  int n_refused = 0;
  for (int position = 0; position < count(intact); position += stride) {
    std::string bytes = intact;
    bytes[position] = static_cast<char>(~bytes[position]);
    try {
      BOOST_TEST(!io::Hdf5File(bytes, "s.h5").members().empty());
    } catch (const InputError& error) {
      check_mentions(error.what(), {"s.h5"});
      ++n_refused;
    }
  }
  BOOST_TEST(n_refused > 0);
}

BOOST_AUTO_TEST_SUITE_END()
