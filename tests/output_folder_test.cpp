#include "fixtures.h"
#include "program.h"

#include <pinncheck/commands.h>

#include <onnx/onnx_pb.h>

#include <set>

using namespace pinncheck;
using namespace pinncheck::testing;
namespace fs = std::filesystem;

// The folder of --out must never show stale results as new ones, and never destroy a file of the user's.
BOOST_AUTO_TEST_SUITE(output_folder_test)

constexpr auto problem = PROJECT_FOLDER "/examples/poisson1d/problem.toml";
constexpr auto network = PROJECT_FOLDER "/examples/poisson1d/network.onnx";
/// These tests look at files and not at numbers, so a quick solve will do.
constexpr double solve_tolerance = 1e-3;

/// Sorted, and joined by spaces.
std::string names_in(const fs::path& folder) {
  std::set<std::string> names;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder))
    names.insert(entry.path().filename().string());
  return joined({names.begin(), names.end()}, " ");
}

/// In hexadecimal, by an independent program.
std::string sha256_of(const fs::path& file) {
  constexpr std::size_t n_digits = 64;
  const Run run = run_shell("sha256sum " + file.string());
  BOOST_REQUIRE_MESSAGE(run.status == 0 && run.out.size() > n_digits, run.err);
  return run.out.substr(0, n_digits);
}

/// A folder with the results of `verify`, and two files of the user's.
struct UsedFolder {
  UsedFolder() {
    folder.store("notes.txt", "mine");
    folder.store("figure-01-mine.svg", "<svg/>");
    BOOST_REQUIRE(verify({{problem}, {network}, {}, out}).status == Status::done);
  }

  TemporaryFolder folder;
  fs::path out = folder.path();
};

BOOST_FIXTURE_TEST_CASE(another_command_leaves_no_stale_file, UsedFolder) {
  TemporaryFolder inputs;
  BOOST_REQUIRE(eval({network, inputs.store("x.csv", "0.5\n"), 0, "", out}).status == Status::done);
  BOOST_TEST(names_in(out) == "figure-01-mine.svg notes.txt result.json");
  check_mentions(read_file(out / "result.json", ""), {"values"});
}

BOOST_FIXTURE_TEST_CASE(a_failed_run_sets_earlier_results_aside, UsedFolder) {
  const std::string names_before = names_in(out);
  const std::string report = read_file(out / "report.html", "");
  for (int repeat = 0; repeat < 2; ++repeat) {
    const Outcome failed = verify({{problem}, {"absent.onnx"}, {}, out});
    BOOST_TEST((failed.status == Status::bad_input));
    BOOST_TEST(mentions(failed.warnings, "pinncheck-previous"));
    BOOST_TEST(names_in(out) == "figure-01-mine.svg notes.txt pinncheck-previous");
    BOOST_TEST(read_file(out / "pinncheck-previous/report.html", "") == report);
  }
  BOOST_TEST((verify({{problem}, {network}, {}, out}).status == Status::done));
  BOOST_TEST(names_in(out) == names_before);
}

BOOST_FIXTURE_TEST_CASE(a_wrong_command_line_sets_earlier_results_aside, UsedFolder) {
  BOOST_TEST(run_program("verify --threads many --out=" + out.string()).status == 2);
  BOOST_TEST(names_in(out) == "figure-01-mine.svg notes.txt pinncheck-previous");
}

BOOST_FIXTURE_TEST_CASE(a_killed_run_has_set_earlier_results_aside, UsedFolder) {
  // Opening the pipe returns once the program reads its problem from there. At that time fields.vtu might
  // still turn out to be its mesh, so that file stays.
  const TemporaryFolder pipe_folder;
  run_shell(fmt::format("mkfifo {0}/p; '{1}' solve {0}/p --out {2} & exec 3>{0}/p; kill -KILL $!; wait",
                        pipe_folder.path().string(), PROGRAM, out.string()));
  BOOST_TEST(names_in(out) == "fields.vtu figure-01-mine.svg notes.txt pinncheck-previous");
}

BOOST_AUTO_TEST_CASE(a_users_file_with_the_name_of_a_result_is_kept) {
  TemporaryFolder folder;
  folder.store("result.json", "{\"loss\": 1}");
  folder.store("fields.vtu", "mine");
  BOOST_TEST((solve({{"absent.toml"}, {}, solve_tolerance, folder.path()}).status == Status::bad_input));
  BOOST_TEST(names_in(folder.path()) == "fields.vtu result.json");
  BOOST_TEST(
      mentions(solve({{problem}, {}, solve_tolerance, folder.path()}).warnings, "result.previous.json"));
  // A second run replaces the results of the first, and not the backups.
  BOOST_TEST((solve({{problem}, {}, solve_tolerance, folder.path()}).status == Status::done));
  BOOST_TEST(read_file(folder.path() / "result.previous.json", "") == "{\"loss\": 1}");
  BOOST_TEST(read_file(folder.path() / "fields.previous.vtu", "") == "mine");
}

BOOST_FIXTURE_TEST_CASE(a_mesh_in_the_place_of_a_result_is_refused, UsedFolder) {
  const std::string mesh = read_file(out / "fields.vtu", "");
  const Outcome outcome = solve({{problem, out / "fields.vtu"}, {}, solve_tolerance, out / "."});
  BOOST_TEST((outcome.status == Status::bad_input));
  check_mentions(outcome.error, {"fields.vtu", "--out"});
  BOOST_TEST(read_file(out / "fields.vtu", "") == mesh);
}

BOOST_AUTO_TEST_CASE(an_input_that_is_linked_to_a_result_is_refused) {
  TemporaryFolder out;
  const TemporaryFolder links;
  const fs::path table = out.store("report.html", "0.5\n");
  fs::create_symlink(table, links.path() / "soft.csv");
  fs::create_hard_link(table, links.path() / "hard.csv");
  fs::create_directory_symlink(out.path(), links.path() / "folder");
  for (const char* name : {"soft.csv", "hard.csv", "folder/report.html"})
    check_mentions(solve({{problem}, links.path() / name, solve_tolerance, out.path()}).error,
                   {name, "--out"});
  BOOST_TEST(names_in(out.path()) == "report.html");
  BOOST_TEST(read_file(table, "") == "0.5\n");
}

BOOST_AUTO_TEST_CASE(train_overwrites_no_input) {
  TemporaryFolder folder;
  const fs::path data = folder.store("a.onnx", "x,u\n0.5,0.5\n");
  fs::create_symlink(data, folder.path() / "data.csv");
  const std::string text = scalar_problem("-u_xx = 0", {{"all", "u = x"}}) +
                           "[geometry]\na = 'interval(0, 1)'\n[loss]\ndata = { file = 'data.csv' }";
  const fs::path file = folder.store("p.onnx", text);
  for (const fs::path& output : {file, data})
    check_mentions(train({{file}, output}).error, {"would overwrite the input"});
  BOOST_TEST(read_file(file, "") == text);
  BOOST_TEST(read_file(data, "") == "x,u\n0.5,0.5\n");
}

BOOST_AUTO_TEST_CASE(the_report_has_the_checksum_of_what_was_read) {
  // A pipe cannot be read twice. The problem file changes while the program waits for that pipe.
  TemporaryFolder folder;
  const fs::path file = folder.store("p.toml", scalar_problem("-u_xx = 0", {{"all", "u = x"}}) +
                                                   "[geometry]\na = 'interval(0, 1)'");
  const fs::path points = folder.store("x.csv", "0.5\n");
  const std::string checksum_before = sha256_of(file);
  const Run run = run_shell(fmt::format("cd {}; mkfifo pipe; '{}' solve p.toml --at pipe --out out & exec "
                                        "3>pipe; echo >>p.toml; cat x.csv >&3; exec 3>&-; wait $!",
                                        folder.path().string(), PROGRAM));
  BOOST_REQUIRE_MESSAGE(run.status == 0, run.err);
  BOOST_REQUIRE(sha256_of(file) != checksum_before);
  check_mentions(read_file(folder.path() / "out/report.html", ""), {checksum_before, sha256_of(points)});
}

BOOST_AUTO_TEST_CASE(weights_in_a_separate_file_are_an_input_too) {
  onnx::ModelProto model;
  BOOST_REQUIRE(model.ParseFromString(read_file(network, "")));
  onnx::TensorProto& tensor = *model.mutable_graph()->mutable_initializer(0);
  TemporaryFolder folder;
  const fs::path data = folder.store("n.onnx.data", tensor.raw_data());
  tensor.clear_raw_data();
  tensor.set_data_location(onnx::TensorProto::EXTERNAL);
  onnx::StringStringEntryProto& location = *tensor.add_external_data();
  location.set_key("location");
  location.set_value("n.onnx.data");
  const fs::path split = folder.store("n.onnx", model.SerializeAsString());
  BOOST_TEST(verify({{problem}, {split}, {}, folder.path()}).error == "");
  check_mentions(read_file(folder.path() / "report.html", ""), {sha256_of(split), sha256_of(data)});

  const TemporaryFolder out;
  fs::create_hard_link(data, out.path() / "result.json");
  check_mentions(verify({{problem}, {split}, {}, out.path()}).error, {"n.onnx.data", "--out"});
}

BOOST_AUTO_TEST_SUITE_END()
