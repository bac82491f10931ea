#pragma once

#include "plotting/figure.h"
#include "report/explanations.h"
#include "report/text_table.h"

#include <filesystem>

/// report.html: one page with a command's summary, figures and tables, and what is needed to repeat the run.
namespace pinncheck::report {

/// A file that a run read.
struct InputFile {
  std::filesystem::path path;
  /// The checksum of the bytes that were read.
  std::string sha256;

  bool operator==(const InputFile&) const = default;
};

/// In hexadecimal, as sha256sum prints it.
std::string sha256_of(std::string_view bytes);

/// What the page shows. Texts are plain, and are escaped when it is written.
struct Page {
  /// One sentence: the page's heading.
  std::string summary;
  std::vector<Section> sections;
  std::vector<std::string> warnings;
  std::vector<plotting::Figure> figures;
  /// Of the problem and the network. Their rows have a name and a text, and no heading.
  std::vector<Section> statements;
  Explanation explanation;
  std::vector<InputFile> inputs;
  /// The program's version, and the command line that was run.
  std::string version;
  std::string command;
};

/// The name and the content of each file to write. First comes report.html, which needs no other file and
/// runs no script. Then come each figure and its numbers, as figure-01-TITLE.svg and figure-01-TITLE.csv.
std::vector<std::pair<std::string, std::string>> report_files(const Page& page);

} // namespace pinncheck::report
