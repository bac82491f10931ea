#include "fixtures.h"
#include "io/meshes/mesh_file.h"
#include "io/meshes/msh_reader.h"
#include "program.h"
#include "support/printable.h"
#include "support/worker.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <fstream>
#include <future>

using namespace pinncheck;
using namespace pinncheck::testing;

/// The program as a process: its start, its arguments, its terminal, signals, and its worker.
BOOST_AUTO_TEST_SUITE(process_test)

constexpr auto solve = "solve examples/poisson1d/problem.toml";

/// How long to wait for what should happen at once. It is long, for a loaded machine.
constexpr std::chrono::seconds patience{30};

BOOST_AUTO_TEST_CASE(runs_share_no_session_folder) {
  // A file stands where Open MPI would put the folder that all of a user's processes share.
  const TemporaryFolder folder;
  const Run run = run_shell(fmt::format(
      "export TMPDIR={}; touch $TMPDIR/ompi.$(hostname -s).$(id -u); for k in 1 2 3 4; do '{}' {} "
      "--out $TMPDIR/$k >/dev/null & done; wait; rm $TMPDIR/ompi.*; ls -A $TMPDIR",
      folder.path().string(), PROGRAM, solve));
  BOOST_TEST(run.out == "1\n2\n3\n4\n", run.err);
}

BOOST_AUTO_TEST_CASE(a_command_loads_only_what_it_uses) {
  // The loader lists each library that it initialises, in the worker too if that could print.
  const TemporaryFolder folder;
  const auto libraries_of = [&](const std::string& arguments) {
    return run_shell(
               fmt::format("LD_DEBUG=libs LD_DEBUG_OUTPUT={0}/log '{1}' {2} >/dev/null; grep -h 'calling "
                           "init' {0}/log.* | grep -v stand-ins; rm {0}/log.*",
                           folder.path().string(), PROGRAM, arguments))
        .out;
  };
  check_mentions(libraries_of(solve), {"libgmsh", "libTKernel", "mca_pml"});
#ifdef NDEBUG
  for (const std::string& arguments :
       {std::string("--help"), "init " + (folder.path() / "p.toml").string()}) {
    const std::string libraries = libraries_of(arguments);
    check_mentions(libraries, {"libpinncheck"});
    for (const char* name : {"libgmsh", "libTKernel", "mca_pml"})
      BOOST_TEST(libraries.find(name) == std::string::npos, arguments << " loads " << name);
  }
#endif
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

/// A named pipe in the place of a mesh file. Gmsh waits for its content for ever, as if it hung.
class EndlessMesh {
public:
  explicit EndlessMesh(const std::filesystem::path& folder) : path_(folder / "endless.msh") {
    BOOST_TEST_REQUIRE(::mkfifo(path_.c_str(), S_IRWXU) == 0);
  }
  ~EndlessMesh() {
    ::close(writer_);
    std::filesystem::remove(path_);
  }

  void read(std::chrono::seconds time_limit) const { io::open_in_gmsh({.path = path_}, "m.msh", time_limit); }
  /// Returns once Gmsh has opened the pipe.
  void wait_for_reader() { writer_ = ::open(path_.c_str(), O_WRONLY | O_CLOEXEC); }
  [[nodiscard]] bool reader_ends() const {
    pollfd pipe{.fd = writer_, .events = 0, .revents = 0};
    return ::poll(&pipe, 1, std::chrono::milliseconds(patience).count()) == 1 &&
           (pipe.revents & POLLERR) != 0;
  }

private:
  std::filesystem::path path_;
  int writer_ = -1;
};

/// The ids of the workers that a process has started, or of the jobs of a worker. Zombies count.
std::vector<pid_t> workers_of(pid_t parent) {
  std::vector<pid_t> ids;
  for (const auto& process : std::filesystem::directory_iterator("/proc")) {
    pid_t id = 0;
    std::string name;
    char state = 0;
    pid_t parent_id = 0;
    std::ifstream(process.path() / "stat") >> id >> name >> state >> parent_id;
    // The kernel keeps 15 characters of a name.
    if (parent_id == parent && name == "(pinncheck-worke)")
      ids.push_back(id);
  }
  return ids;
}

bool reads_lshape() {
  // All of its 126 triangles.
  return io::read_mesh(PROJECT_FOLDER "/examples/lshape/mesh.msh").cells.size() == 126;
}

/// Runs `work` in a copy of this process, which exits with status 0 if that returns true.
pid_t start_host(const std::function<bool()>& work) {
  const pid_t host = ::fork();
  if (host != 0)
    return host;
  try {
    ::_exit(work() ? 0 : 1);
  } catch (...) {
    ::_exit(2);
  }
}

int wait_status(pid_t child) {
  int status = -1;
  ::waitpid(child, &status, 0);
  return status;
}

BOOST_AUTO_TEST_CASE(a_signal_ends_the_job_and_waits_until_temporary_folders_are_gone) {
  // No TemporaryFolder, whose hold on signals the host would inherit.
  const std::filesystem::path parent = trimmed(run_shell("mktemp -d").out);
  for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGKILL}) {
    EndlessMesh mesh(parent);
    const std::filesystem::path temporary = parent / std::to_string(signal);
    std::filesystem::create_directory(temporary);
    const pid_t host = start_host([&] {
      std::signal(signal, SIG_DFL);
      TemporaryFolder folder(temporary);
      folder.store("mesh.msh", "a copy");
      mesh.read(10 * patience);
      return false;
    });
    mesh.wait_for_reader();
    const pid_t worker = workers_of(host).at(0);
    const int worker_end = static_cast<int>(::syscall(SYS_pidfd_open, worker, 0));
    ::kill(host, signal);
    const int status = wait_status(host);
    BOOST_TEST((WIFSIGNALED(status) && WTERMSIG(status) == signal));
    BOOST_TEST(mesh.reader_ends());
    pollfd end{.fd = worker_end, .events = POLLIN, .revents = 0};
    BOOST_TEST(::poll(&end, 1, std::chrono::milliseconds(patience).count()) == 1);
    ::close(worker_end);
    // SIGKILL cannot be held back.
    BOOST_TEST(std::filesystem::is_empty(temporary) == (signal != SIGKILL));
  }
  std::filesystem::remove_all(parent);
}

BOOST_AUTO_TEST_CASE(a_job_that_hangs_crashes_or_exits_is_an_input_error) {
  TemporaryFolder folder;
  for (const bool crashes : {false, true}) {
    // So that the next job is the worker's only one.
    stop_worker();
    EndlessMesh mesh(folder.path());
    const std::chrono::seconds time_limit = crashes ? 10 * patience : std::chrono::seconds(2);
    auto message = std::async(std::launch::async, [&] { return message_of([&] { mesh.read(time_limit); }); });
    mesh.wait_for_reader();
    if (crashes)
      ::kill(workers_of(workers_of(::getpid()).at(0)).at(0), SIGSEGV);
    BOOST_TEST((message.wait_for(patience) == std::future_status::ready));
    check_mentions(message.get(), {"m.msh: the mesh is damaged. Export"});
    BOOST_TEST(mesh.reader_ends());
  }
  const io::MshRequest script{.path = folder.store("script.msh", "Exit;\n")};
  check_mentions(message_of([&] { io::open_in_gmsh(script, "m.msh", patience); }),
                 {"m.msh: the mesh is damaged"});
  BOOST_TEST(reads_lshape());
}

BOOST_AUTO_TEST_CASE(threads_share_a_worker_that_is_replaced_if_killed_and_leaves_nothing) {
  const auto n_descriptors = [] {
    return std::distance(std::filesystem::directory_iterator("/proc/self/fd"), {});
  };
  stop_worker();
  const auto n_before = n_descriptors();
  BOOST_TEST(reads_lshape());
  ::kill(workers_of(::getpid()).at(0), SIGKILL);
  std::array<std::future<bool>, 8> reads;
  for (std::future<bool>& read : reads)
    read = std::async(std::launch::async, reads_lshape);
  for (std::future<bool>& read : reads)
    BOOST_TEST(read.get());
  BOOST_TEST(workers_of(::getpid()).size() == 1);
  stop_worker();
  BOOST_TEST(workers_of(::getpid()).empty());
  BOOST_TEST(n_descriptors() == n_before);
}

BOOST_AUTO_TEST_CASE(a_host_may_ignore_its_children_and_close_its_standard_streams) {
  BOOST_TEST(reads_lshape());
  const pid_t host = start_host([] {
    std::signal(SIGCHLD, SIG_IGN);
    for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO})
      ::close(stream);
    const bool is_read = reads_lshape();
    const bool is_still_closed = ::fcntl(STDIN_FILENO, F_GETFD) < 0;
    stop_worker();
    return is_read && is_still_closed;
  });
  BOOST_TEST(wait_status(host) == 0);
  // The copy has not taken this process's worker with it.
  BOOST_TEST(workers_of(::getpid()).size() == 1);
  BOOST_TEST(reads_lshape());
}

BOOST_AUTO_TEST_CASE(each_rank_has_its_worker) {
  const Run run = run_program("solve examples/lshape/problem.toml --tolerance 1e-2 --json", 2);
  BOOST_TEST(run.status == 0, run.err);
  BOOST_TEST(run.json().is_object());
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
  const auto expected =
      nlohmann::json::parse(read_file(PROJECT_FOLDER "/examples/true_errors.json", "")).at("lshape");
  const TemporaryFolder folder;
  const Run run = interrupted(
      fmt::format("certify {} --require c0_error=1e-30 --out {}", example("lshape"), folder.path().string()),
      "Reconstruction");
  const auto found = run.json();
  BOOST_TEST(found.at("interrupted") == true);
  const double residual = expected.at("residual").at("max");
  const double lower = found.at("residual_sup").at("lower");
  const double upper = found.at("residual_sup").at("upper");
  // The stored maximum was found at finitely many points, so it may be slightly low.
  BOOST_TEST(lower <= 1.001 * residual);
  BOOST_TEST(upper >= residual);
  // The residual is bounded before the signal comes, to the default gap of 1.02.
  BOOST_TEST(upper < 1.1 * residual);
  // The residual on the boundary already disproves the requirement.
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
  BOOST_TEST(found.at("seed") == 10);
  BOOST_TEST(found.at("steps") == 10);
  BOOST_TEST(found.at("parameters") == (1 + 1) * 10 + (10 + 1) * 2 + (2 + 1) * 1);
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
  for (const std::string& arguments :
       {fmt::format("'{0}' '{0}' --activation sin", network), fmt::format("'{}x' --json", network),
        fmt::format("'{}' '--{}'", network, name)}) {
    const Run run = run_shell(
        fmt::format("PINNCHECK_LOG=1 '{}' verify examples/poisson1d/problem.toml {}", PROGRAM, arguments));
    BOOST_TEST((run.out + run.err).find("[2J") != std::string::npos, printable(arguments));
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
