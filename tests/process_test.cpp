#include "fixtures.h"
#include "program.h"
#include "support/child_process.h"
#include "support/printable.h"

#include <sys/wait.h>
#include <unistd.h>

using namespace pinncheck;
using namespace pinncheck::testing;

/// The program as a process: its start, its arguments, its terminal, and signals.
BOOST_AUTO_TEST_SUITE(process_test)

constexpr auto solve = "solve examples/poisson1d/problem.toml";

BOOST_AUTO_TEST_CASE(runs_share_no_session_folder) {
  // A file stands where Open MPI would put the folder that all of a user's processes share.
  const TemporaryFolder folder;
  const Run run = run_shell(fmt::format(
      "export TMPDIR={}; touch $TMPDIR/ompi.$(hostname -s).$(id -u); for k in 1 2 3 4; do '{}' init "
      "$TMPDIR/$k.toml >/dev/null & done; wait; rm $TMPDIR/ompi.*; ls -A $TMPDIR",
      folder.path().string(), PROGRAM));
  BOOST_TEST(run.out == "1.toml\n2.toml\n3.toml\n4.toml\n", run.err);
}

BOOST_AUTO_TEST_CASE(a_bad_tmpdir_is_named) {
  const auto run_with = [](const std::string& value) {
    return run_shell(fmt::format("TMPDIR='{}' '{}' {} --json", value, PROGRAM, solve));
  };
  const Run bad = run_with("README.md");
  BOOST_TEST(bad.status == 2);
  check_mentions(bad.json()["error"], {"TMPDIR", "README.md"});
  BOOST_TEST(run_with("").status == 0);
  const TemporaryFolder folder;
  const Run absent = run_with(folder.path() / "new");
  BOOST_TEST(absent.status == 0);
  check_mentions(absent.err, {"TMPDIR", "/new"});
}

BOOST_AUTO_TEST_CASE(a_killed_run_leaves_no_session_folder) {
  // Opening the pipe returns once the program reads its problem from there.
  const TemporaryFolder folder;
  const Run run = run_shell(fmt::format("export TMPDIR={}; mkfifo $TMPDIR/p; '{}' solve $TMPDIR/p & exec "
                                        "3>$TMPDIR/p; kill -TERM $!; wait $!; echo $?; ls -A $TMPDIR",
                                        folder.path().string(), PROGRAM));
  BOOST_TEST(run.out == fmt::format("{}\np\n", 128 + SIGTERM));
}

BOOST_AUTO_TEST_CASE(a_signal_waits_until_temporary_folders_are_gone) {
  const std::filesystem::path parent = trimmed(run_shell("mktemp -d").out);
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
    const pid_t victim = ::fork();
    if (victim == 0) {
      std::signal(signal, SIG_DFL);
      try {
        TemporaryFolder folder(parent);
        folder.store("mesh.msh", "a copy");
        // As if a mesh took Gmsh for ever.
        const auto read = [&]() -> std::string {
          ::kill(::getppid(), signal);
          while (true)
            ::pause();
        };
        in_child_process(read, 600);
      } catch (...) {
        ::_exit(1);
      }
      ::_exit(0);
    }
    int status = 0;
    ::waitpid(victim, &status, 0);
    BOOST_TEST((WIFSIGNALED(status) && WTERMSIG(status) == signal));
    BOOST_TEST(std::filesystem::is_empty(parent));
  }
  std::filesystem::remove_all(parent);
}

/// Sends SIGTERM once the progress shows `words`.
Run interrupted(const std::string& arguments, const std::string& words) {
  const TemporaryFolder folder;
  return run_shell(fmt::format("PINNCHECK_LOG=1 '{0}' {1} --json 2>{2}/log & until grep -qs '{3}' {2}/log || "
                               "! kill -0 $!; do sleep 0.05; done; kill -TERM $!; wait $!",
                               PROGRAM, arguments, folder.path().string(), words));
}

BOOST_AUTO_TEST_CASE(an_interrupted_training_keeps_every_earlier_file) {
  TemporaryFolder folder;
  const std::string network = folder.store("a.onnx", "a good network").string();
  for (const std::string kept : {"a.previous.onnx", "a.previous-2.onnx"}) {
    const std::string before = read_file(network, "");
    const Run run =
        interrupted("train examples/poisson1d/problem.toml --adam-steps 1e7 -o " + network, "step 50,");
    check_mentions(run.json()["warnings"].dump(), {kept});
    BOOST_TEST(read_file(folder.path() / kept, "") == before);
  }
}

BOOST_AUTO_TEST_CASE(an_interrupted_proof_gives_the_bounds_that_it_has) {
  const auto truth =
      nlohmann::json::parse(read_file(PROJECT_FOLDER "/examples/true_errors.json", ""))["lshape"];
  const TemporaryFolder folder;
  const Run run = interrupted(
      fmt::format("certify {} --require c0_error=1e-30 --out {}", example("lshape"), folder.path().string()),
      "Surrogate");
  const auto found = run.json();
  BOOST_TEST(found["interrupted"] == true);
  const double residual = truth["residual"]["max"];
  BOOST_TEST(found["residual_sup"]["lower"] <= residual * 1.001);
  BOOST_TEST((found["residual_sup"]["upper"] >= residual && found["residual_sup"]["upper"] < 1.1 * residual));
  // The misfit on the boundary already disproves the requirement.
  BOOST_TEST(run.status == 1);
  BOOST_TEST(nlohmann::json::parse(read_file(folder.path() / "result.json", "")) == found);
}

BOOST_AUTO_TEST_CASE(empty_values_are_refused_or_warned_of) {
  const std::string verify = "verify --json " + example("poisson1d");
  for (const std::string option : {"--confirm", "--mesh", "--within", "--sweep", "--max-unknowns"})
    for (const std::string value : {" ''", "="}) {
      const Run run = run_program(verify + " " + option + value + " --threads 1");
      BOOST_TEST(run.status == 2, option + value);
      check_mentions(run.json()["error"], {option, "empty"});
    }
  check_mentions(run_program(std::string(solve) + " --at ''").err, {"--at", "empty"});
  const Run run = run_program(verify + " --out '' --activation ''");
  BOOST_TEST(run.status == 0);
  check_mentions(run.json()["warnings"].dump(), {"--out is empty", "--activation is empty"});
}

BOOST_AUTO_TEST_CASE(whole_numbers_may_have_an_exponent) {
  const TemporaryFolder folder;
  const std::string train = fmt::format(
      "train examples/poisson1d/problem.toml -o {}/a.onnx --json --steps 0 --adam-steps 1e1 --points 1.5e2 "
      "--widths 1e1,2 --max-unknowns 2e6 --threads 1.0 --seed ",
      folder.path().string());
  const auto found = run_program(train + "010").json();
  BOOST_TEST(found["seed"] == 10);
  BOOST_TEST(found["steps"] == 10);
  BOOST_TEST(found["parameters"] == (1 + 1) * 10 + (10 + 1) * 2 + (2 + 1) * 1);
  BOOST_TEST(run_program(train + "18446744073709551615").json()["seed"] == 18446744073709551615ULL);
  for (const std::string seed : {"2.5", "1e-1", "18446744073709551616", "nan", "-1"})
    check_mentions(run_program(train + seed).err, {"error: --seed"});
}

BOOST_AUTO_TEST_CASE(control_characters_do_not_reach_the_terminal) {
  BOOST_TEST(printable("\x1b[2J\n\x7f\xc2\x9b\x9bé") == "\\u001b[2J\\u000a\\u007f\\u009b\uFFFDé");
  TemporaryFolder folder;
  const std::string name = "a\x1b[2J\r\nb\xc2\x9b.onnx";
  const std::string network =
      folder.store(name, read_file(PROJECT_FOLDER "/examples/poisson1d/network.onnx", "")).string();
  for (const std::string& arguments : {fmt::format("'{0}' '{0}' --activation sin", network),
                                       fmt::format("'{}x' --json", network), fmt::format("'--{}'", name)}) {
    const Run run = run_shell(
        fmt::format("PINNCHECK_LOG=1 '{}' verify examples/poisson1d/problem.toml {}", PROGRAM, arguments));
    for (const char* raw : {"\x1b", "\r", "\nb", "\xc2\x9b"})
      BOOST_TEST((run.out + run.err).find(raw) == std::string::npos, printable(arguments));
  }
}

BOOST_AUTO_TEST_CASE(a_file_over_the_limit_is_not_loaded) {
  // The pipe never ends, and the sparse file is larger than any memory.
  const TemporaryFolder folder;
  check_mentions(run_shell(fmt::format("yes | '{}' solve /dev/stdin", PROGRAM)).err, {"limit of 4 MB"});
  check_mentions(run_shell(fmt::format("truncate -s 1T {0}/a.msh; '{1}' {2} --mesh {0}/a.msh",
                                       folder.path().string(), PROGRAM, solve))
                     .err,
                 {"limit of 1000 MB"});
}

BOOST_AUTO_TEST_SUITE_END()
