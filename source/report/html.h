#pragma once

#include "report/figure.h"
#include "report/text_table.h"
#include <filesystem>

namespace pinncheck {

struct Page {
  /// One sentence.
  std::string verdict;
  /// Before the tables, and after them.
  std::vector<Figure> pictures;
  std::vector<Figure> plots;
  std::vector<Section> sections;
  std::vector<std::string> warnings;
  std::vector<std::filesystem::path> inputs;
  std::string version;
  std::string command;
};

/// (name, content) of report.html, which needs no other file and runs no script, and of each figure.
std::vector<std::pair<std::string, std::string>> report_files(const Page& page);

} // namespace pinncheck
