#include "commands/output_folder.h"

#include "report/html.h"
#include "support/files.h"
#include <pinncheck/errors.h>

#include <fmt/format.h>

#include <fstream>
#include <regex>
#include <sstream>

namespace pinncheck::commands {
namespace fs = std::filesystem;
namespace {

/// Within the output folder.
constexpr auto aside_name = "pinncheck-previous";

/// What the first bytes of a result of this name hold. Empty if no result has that name.
std::string_view signature_of(const fs::path& file) {
  static const std::regex figure("figure-[0-9]{2,4}-[a-z0-9-]{0,60}\\.svg");
  static const std::regex fields("fields(\\.pvd|(-[0-9]{4})?\\.vtu)");
  const std::string name = file.filename().string();
  if (name == "result.json")
    return "{\n  \"format_version\": ";
  if (name == "report.html")
    return "<title>pinncheck report</title>";
  if (name == "runs.csv")
    return "run,status,";
  if (name == "table.tex")
    return "% pinncheck table.";
  if (std::regex_match(name, fields))
    return "<!-- pinncheck fields -->";
  if (std::regex_match(name, figure))
    return R"(role="img" font-family="sans-serif" font-size="12"><title>)";
  return {};
}

/// Whether it is a regular file, and its first bytes hold `signature`.
bool starts_with_signature(const fs::path& file, std::string_view signature) {
  constexpr int head_bytes = 1000;
  std::error_code ignored;
  if (signature.empty() || !fs::is_regular_file(file, ignored))
    return false;
  std::string head(head_bytes, '\0');
  std::ifstream(file, std::ios::binary).read(head.data(), head_bytes);
  return head.find(signature) != std::string::npos;
}

bool is_result(const fs::path& file) {
  if (!file.filename().string().starts_with("figure-") || file.extension() != ".csv")
    return starts_with_signature(file, signature_of(file));
  const fs::path figure = fs::path(file).replace_extension(".svg");
  std::error_code ignored;
  if (!fs::is_regular_file(file, ignored) || !is_result(figure))
    return false;
  std::ostringstream table;
  table << std::ifstream(file, std::ios::binary).rdbuf();
  return starts_with_signature(figure, report::sha256_of(table.view()));
}

/// Nothing if there is no such folder.
std::vector<fs::path> files_in(const fs::path& folder) {
  std::vector<fs::path> files;
  std::error_code error;
  for (fs::directory_iterator next(folder, error); next != fs::directory_iterator(); next.increment(error))
    files.push_back(next->path());
  return files;
}

std::vector<fs::path> results_in(const fs::path& folder, const std::vector<fs::path>& spared) {
  std::vector<fs::path> files = files_in(folder);
  std::erase_if(files, [&](const fs::path& file) {
    return !is_result(file) || std::any_of(spared.begin(), spared.end(),
                                           [&](const fs::path& other) { return is_same_file(file, other); });
  });
  return files;
}

/// Files that another process has moved meanwhile, as other ranks may, are no error.
void set_aside(const fs::path& out, const std::vector<fs::path>& spared) {
  const SignalDelay delay;
  for (const fs::path& file : results_in(out, spared)) {
    std::error_code error;
    fs::create_directory(out / aside_name, error);
    fs::rename(file, out / aside_name / file.filename(), error);
    if (error && error != std::errc::no_such_file_or_directory)
      throw InputError(fmt::format("{}: this earlier result cannot be moved to {}: {}. Choose another --out.",
                                   file.string(), (out / aside_name).string(), error.message()));
  }
}

} // namespace

void check_not_replaced(const fs::path& input, const fs::path& out) {
  for (const fs::path& file : files_in(out))
    if (!signature_of(file).empty() && file.extension() != ".csv")
      check_not_replaced(input, out, file);
}

void check_not_replaced(const fs::path& input, const fs::path& out, const fs::path& result) {
  if (is_same_file(result, input))
    throw InputError(fmt::format("{}: this input is where --out {} keeps its {}. Choose another folder.",
                                 input.string(), out.string(), result.filename().string()));
}

void begin_results(const fs::path& out) {
  check_folder(out);
  set_aside(out, {out / "fields.vtu"});
}

std::vector<std::string> abandon_results(const fs::path& out, const std::vector<fs::path>& inputs) {
  try {
    set_aside(out, inputs);
  } catch (const InputError&) {
    return {fmt::format("The results in {} are those of an earlier run.", out.string())};
  }
  if (results_in(out / aside_name, {}).empty())
    return {};
  return {fmt::format("The results of an earlier run were moved to {}.", (out / aside_name).string())};
}

bool is_other_file(const fs::path& file) {
  std::error_code ignored;
  return fs::is_regular_file(file, ignored) && !is_result(file);
}

void finish_results(const fs::path& out, const std::vector<std::pair<std::string, std::string>>& files,
                    const std::vector<fs::path>& inputs) {
  const SignalDelay delay;
  set_aside(out, inputs);
  write_files(out, files, Existing::keep);
  // What cannot be removed is out of the way, and does no harm. Nor is a folder removed that is not empty.
  std::error_code ignored;
  for (const fs::path& file : results_in(out / aside_name, inputs))
    fs::remove(file, ignored);
  if (fs::is_directory(fs::symlink_status(out / aside_name, ignored)))
    fs::remove(out / aside_name, ignored);
}

} // namespace pinncheck::commands
