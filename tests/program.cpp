#include "program.h"

#include <fmt/format.h>

#include <fstream>
#include <sstream>

namespace pinncheck::testing {

Run run_shell(const std::string& command) {
  const TemporaryFolder folder;
  const auto content = [&](const std::string& name) {
    std::ostringstream text;
    text << std::ifstream(folder.path() / name).rdbuf();
    return text.str();
  };
  // The test's own MPI session must not pass itself on.
  // NOLINTNEXTLINE(bugprone-command-processor): the tests run the program as a user does
  const int status = std::system(
      fmt::format(
          "unset $(env | grep -oE '^(OMPI|PMIX|ORTE)_[^=]*'); cd '{0}' && ({1}) >'{2}/out' 2>'{2}/err'",
          PROJECT_FOLDER, command, folder.path().string())
          .c_str());
  return {WEXITSTATUS(status), content("out"), content("err")};
}

std::string mpirun(const TemporaryFolder& folder) {
  return fmt::format(
      "{} --allow-run-as-root --oversubscribe --mca plm_rsh_agent false --mca orte_tmpdir_base '{}'", MPIEXEC,
      folder.path().string());
}

Run run_program(const std::string& arguments, int ranks, const std::string& ending) {
  const TemporaryFolder folder;
  const std::string launcher = ranks == 1 ? "" : fmt::format("{} -n {}", mpirun(folder), ranks);
  return run_shell(fmt::format("{} '{}{}' {}", launcher, PROGRAM, ending, arguments));
}

std::string example(const std::string& name) {
  return fmt::format("examples/{0}/problem.toml examples/{0}/network.onnx", name);
}

} // namespace pinncheck::testing
