#pragma once

#include "report/figure.h"
#include "report/text_table.h"
#include <filesystem>

namespace pinncheck::report {

/// A file that a run read.
struct InputFile {
  std::filesystem::path path;
  /// Of the bytes that were read, in hexadecimal.
  std::string sha256;

  bool operator==(const InputFile&) const = default;
};

InputFile input_file(const std::filesystem::path& path, std::string_view bytes);

struct Page {
  /// One sentence.
  std::string summary;
  /// Before the tables, and after them.
  std::vector<Figure> pictures;
  std::vector<Figure> plots;
  std::vector<Section> sections;
  std::vector<std::string> warnings;
  std::vector<InputFile> inputs;
  std::string version;
  std::string command;
};

/// (name, content) of report.html, which needs no other file and runs no script, and of each figure.
std::vector<std::pair<std::string, std::string>> report_files(const Page& page);

} // namespace pinncheck::report
