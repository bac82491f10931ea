#include "io/tables/csv.h"

#include "io/tables/csv_columns.h"
#include "support/containers.h"
#include "support/errors.h"
#include "support/files.h"
#include "support/text.h"

#include <boost/algorithm/string/replace.hpp>
#include <boost/tokenizer.hpp>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>
#include <numeric>
#include <sstream>

namespace pinncheck::io {
namespace {

using Cells = std::vector<std::string>;

/// The comma comes late, as it may be a decimal mark. It wins over spaces where both fit, as in "0.5, 1".
constexpr std::array separators{';', '\t', ',', ' '};

/// The separator and the width are judged by so many of the last rows.
constexpr int sampled_rows = 50;

struct Line {
  int number = 0;
  /// Of a comment, without its mark.
  std::string text;
  bool is_comment = false;
};

/// A spreadsheet's error starts with '#' as a comment does, and its row must not go missing.
bool is_spreadsheet_error(std::string_view text) {
  constexpr std::array errors{"#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?", "#NULL!"};
  return std::any_of(errors.begin(), errors.end(),
                     [&](const char* error) { return text.starts_with(error); });
}

std::vector<Line> content_lines(const std::string& text) {
  std::vector<Line> lines;
  std::istringstream stream(text);
  int number = 0;
  for (std::string line; std::getline(stream, line);) {
    ++number;
    const auto first = line.find_first_not_of(" \t,;\"");
    if (first == std::string::npos)
      continue;
    const bool is_comment =
        line[first] == '%' || (line[first] == '#' && !is_spreadsheet_error(line.substr(first)));
    if (is_comment)
      line.erase(first, line.find_first_not_of("#%", first) - first);
    lines.push_back({number, line, is_comment});
  }
  return lines;
}

Cells cells_of(const std::string& line, char separator) {
  const boost::escaped_list_separator<char> rule("", separator == ' ' ? " \t" : std::string(1, separator),
                                                 "\"");
  Cells cells;
  for (const std::string& cell : boost::tokenizer(line, rule))
    if (separator != ' ' || !cell.empty())
      cells.emplace_back(trimmed(cell));
  return cells;
}

/// As `cells_of`, but brackets stay whole and with their name: "u(x, y)", "T [deg C]".
Cells names_of(const std::string& line, char separator) {
  Cells names;
  int depth = 0;
  for (const std::string& cell : cells_of(line, separator)) {
    const bool is_unit = separator == ' ' && !names.empty() && (cell[0] == '(' || cell[0] == '[');
    if (depth > 0 || is_unit)
      names.back() += separator + cell;
    else
      names.push_back(cell);
    for (const char c : cell)
      depth += static_cast<int>(c == '(' || c == '[') - static_cast<int>(c == ')' || c == ']');
  }
  while (!names.empty() && names.back().empty())
    names.pop_back();
  return names;
}

std::optional<double> number_in(std::string cell) {
  boost::replace_all(cell, "\u2212", "-");
  boost::replace_first(cell, ",", ".");
  // Fortran writes 1.0D+00.
  boost::replace_first(cell, "D+", "e+");
  boost::replace_first(cell, "D-", "e-");
  return parse_number(cell);
}

/// A number, or what programs write in place of one.
bool is_numeric(const std::string& cell) {
  constexpr std::array stand_ins{"nan", "-nan", "inf", "-inf", "na", "n/a", "null", "none"};
  return number_in(cell) || is_spreadsheet_error(cell) || contains(stand_ins, lower_case(cell));
}

bool is_word(const std::string& cell) {
  return !cell.empty() && !is_numeric(cell);
}

/// The number of cells up to the last numeric one.
int numeric_width(const Cells& cells) {
  return static_cast<int>(cells.rend() - std::find_if(cells.rbegin(), cells.rend(), is_numeric));
}

/// Whether the cells from `first` on are 0, 1, 2 and so on, which pandas writes for columns without names.
bool counts_columns(const Cells& cells, int first) {
  for (int k = first; k < count(cells); ++k)
    if (cells[k] != std::to_string(k - first))
      return false;
  return count(cells) > first;
}

/// A title such as "u at points" may name a field, and have a word for each column.
bool is_prose(const Cells& words) {
  constexpr std::array links{"against", "and", "at", "for", "from", "in", "of", "on", "the", "vs", "with"};
  return std::any_of(words.begin(), words.end(),
                     [&](const std::string& word) { return contains(links, word); });
}

struct Header {
  int line = 0;
  Cells names = {};
  int known = 0;
};

class TableReader {
public:
  TableReader(const std::filesystem::path& path, WantedColumns wanted)
      : source_(path.string()), wanted_(std::move(wanted)), needed_(count(wanted_.names())),
        lines_(content_lines(read_text_file(path, "table"))) {}

  std::vector<PointRow> run() {
    find_layout();
    const auto first =
        std::find_if(lines_.begin(), lines_.end(), [&](const Line& line) { return starts_data(line); });
    if (first == lines_.end())
      throw InputError(fmt::format("{}: there is no row of numbers. Write one point a row, with {} first.",
                                   source_, counted(wanted_.dim, "coordinate")));
    choose_columns(*first);
    std::vector<PointRow> rows;
    for (auto line = first; line != lines_.end(); ++line)
      if (!line->is_comment)
        rows.push_back(read_row(*line));
    return rows;
  }

  [[nodiscard]] const std::vector<std::string>& notes() const { return notes_; }

private:
  [[noreturn]] void fail(int line, const std::string& message) const {
    throw InputError(fmt::format("{}:{}: {}", source_, line, message));
  }

  void note(int line, const std::string& message) {
    notes_.push_back(fmt::format("{}:{}: {}", source_, line, message));
  }

  /// How well a separator makes a line a row of numbers.
  [[nodiscard]] int fit(const std::string& line, char separator) const {
    const Cells cells = cells_of(line, separator);
    if (separator != ',' && cells.size() < 2)
      return 0;
    const auto leading = std::find_if_not(cells.begin(), cells.end(), is_numeric) - cells.begin();
    if (leading >= needed_)
      return 3;
    if (std::count_if(cells.begin(), cells.end(), is_numeric) >= needed_)
      return 2;
    return leading > 1 ? 1 : 0;
  }

  void find_layout() {
    std::vector<std::string> sample;
    for (const Line& line : lines_)
      has_points_ = has_points_ || (!line.is_comment && line.text.find('.') != std::string::npos);
    for (auto line = lines_.rbegin(); line != lines_.rend() && count(sample) < sampled_rows; ++line)
      if (!line->is_comment)
        sample.push_back(line->text);
    int best = 0;
    for (const char separator : separators) {
      int sum = 0;
      for (const std::string& line : sample)
        sum += fit(line, separator);
      if (sum > best) {
        best = sum;
        separator_ = separator;
      }
    }
    std::map<int, int> widths;
    for (const std::string& line : sample)
      if (const int width = numeric_width(cells_of(line, separator_)); width > 0)
        ++widths[width];
    int most = 0;
    for (const auto& [width, rows] : widths)
      if (rows >= most) {
        most = rows;
        width_ = width;
      }
  }

  /// Keeps the line that names the most wanted columns. A row of units names none, and replaces nothing.
  void consider_header(const Line& line, Cells names) {
    if (is_prose(names) || (count(names) < width_ && count_known_names(names, {wanted_.dim}) < wanted_.dim))
      return;
    const int known = count_known_names(names, wanted_);
    const bool fits = count(names) == width_;
    const bool best_fits = count(header_.names) == width_;
    const bool is_better =
        known > header_.known || (known == header_.known && fits && (known > 0 || !best_fits));
    if (is_better)
      header_ = {line.number, std::move(names), known};
  }

  /// A header behind a comment's mark is free text, so it may have a separator of its own, and a label. Where
  /// spaces separate, one known name is too few to tell it from a remark.
  void consider_comment(const Line& line) {
    // DeepXDE's "x" stands for all the coordinates, and its other two names for all the components.
    if (line.text.find("y_true, y_pred") != std::string::npos) {
      is_deepxde_ = true;
      return;
    }
    for (const std::string& text : {line.text, line.text.substr(line.text.find(':') + 1)})
      for (const char separator : separators)
        if (const Cells names = names_of(text, separator);
            count(names) == width_ &&
            count_known_names(names, wanted_) > std::max(header_.known, separator == ' ' ? 1 : 0))
          consider_header(line, names);
  }

  /// To be asked of each line in turn. It takes in the header, and the other lines above the numbers.
  bool starts_data(const Line& line) {
    if (line.is_comment) {
      consider_comment(line);
      return false;
    }
    const Cells cells = cells_of(line.text, separator_);
    const bool has_numbers = std::any_of(cells.begin(), cells.end(), is_numeric);
    const bool is_indexed_frame = header_.line == 0 && cells[0].empty() && counts_columns(cells, 1) &&
                                  count(cells) == width_ && width_ > needed_;
    if (!has_numbers || is_indexed_frame) {
      consider_header(line, names_of(line.text, separator_));
      // A header that was typed by hand above the rows of a program.
      for (const char separator : separators)
        if (const Cells names = names_of(line.text, separator);
            cells.size() == 1 && count(names) == width_ && count_known_names(names, wanted_) > 0)
          consider_header(line, names);
      return false;
    }
    if (is_numeric(cells[0]) || std::none_of(cells.begin(), cells.end(), is_word))
      return true;
    if (header_.known == 0 && count_known_names(cells, wanted_) >= wanted_.dim && count(cells) >= width_) {
      consider_header(line, cells);
      return false;
    }
    // A word and then numbers: a title, a row of units, a row with a label, or a damaged row.
    if (header_.known > 0 && std::count_if(cells.begin(), cells.end(), is_numeric) >= needed_)
      return true;
    doubtful_.push_back(line);
    return false;
  }

  /// Lines with words and numbers that no header follows might be points.
  void report_doubtful_lines() {
    for (const Line& line : doubtful_) {
      const Cells cells = cells_of(line.text, separator_);
      if (line.number < header_.line || count(cells) < width_ - 1)
        continue;
      if (count(cells) == width_ &&
          std::any_of(cells.begin(), cells.begin() + std::min(wanted_.dim, width_), is_numeric))
        read_row(line);
      note(line.number, fmt::format("this row starts with '{}', so it is passed over as a title. If it is a "
                                    "point, mend it.",
                                    cells[0].substr(0, 30)));
      return;
    }
  }

  void choose_by_position(const Line& first) {
    const int values = needed_ - wanted_.dim;
    if (values > 0 && width_ != needed_ && !(is_deepxde_ && width_ == needed_ + values))
      fail(first.number,
           fmt::format("the rows have {}. Write {} and then {}, or add a header with those names.",
                       counted(width_, "column"), counted(wanted_.dim, "coordinate"),
                       joined(wanted_.values)));
    columns_.resize(needed_);
    std::iota(columns_.begin(), columns_.end(), 0);
    // DeepXDE writes the true values, if it has any, before its own.
    if (wanted_.kind == ValueKind::predicted)
      std::iota(columns_.begin() + wanted_.dim, columns_.end(), width_ - values);
    if (values > 1)
      note(first.number, fmt::format("no header names the columns, so they are taken in the order {}.",
                                     joined(wanted_.names())));
    if (const Cells cells = cells_of(first.text, separator_);
        width_ > 1 && has_points_ && counts_columns(cells, 0))
      note(first.number, "this row is read as a point. If it only numbers the columns, as pandas does where "
                         "they have no names, remove it or name them.");
  }

  void choose_by_name(const Line& first) {
    Cells& names = header_.names;
    // R names no column for the numbers of its rows.
    const bool has_row_names = first.text.starts_with("\"1\"") && first.text.rfind('"') == 2;
    if (count(names) + 1 == width_ && has_row_names)
      names.insert(names.begin(), "");
    named_ = count(names);
    for (int k = count(names); k < width_; ++k)
      names.push_back(fmt::format("column {}", k + 1));
    columns_ = match_columns(names, wanted_, fmt::format("{}:{}", source_, header_.line));
    Cells matches;
    bool is_plain = true;
    const Cells wanted = wanted_.names();
    for (int k = 0; k < needed_; ++k) {
      const std::string& name = names[columns_[k]];
      matches.push_back(fmt::format("{} from '{}'", wanted[k], name));
      is_plain = is_plain && columns_[k] == k && lower_case(name) == lower_case(wanted[k]);
    }
    Cells unused;
    for (int k = 0; k < count(names) && !wanted_.values.empty(); ++k)
      if (!contains(columns_, k) && !names[k].empty())
        unused.push_back("'" + names[k] + "'");
    if (!is_plain || !unused.empty())
      note(header_.line, fmt::format("the table gives {}.{}", joined(matches),
                                     unused.empty() ? "" : " Not used: " + joined(unused) + "."));
  }

  void choose_columns(const Line& first) {
    const int width = count(cells_of(first.text, separator_));
    // Where spaces separate, a name of two words would shift all that follow it.
    const bool is_shifted = separator_ == ' ' && count(header_.names) > std::max(width, width_);
    if (is_shifted && header_.known > 0)
      note(header_.line, fmt::format("this line has {} above {}, so it is not read as a header.",
                                     counted(count(header_.names), "word"), counted(width_, "column")));
    if (header_.line == 0 || is_shifted || (is_deepxde_ && header_.known == 0))
      choose_by_position(first);
    else
      choose_by_name(first);
    report_doubtful_lines();
  }

  /// Rows such as "0,5" in a table of one coordinate are 0.5, or 0 and a further column.
  void check_commas(int line, const Cells& cells) const {
    const bool whole_numbers = std::all_of(cells.begin(), cells.end(), [](const std::string& cell) {
      return !cell.empty() && cell.find_first_not_of("+-0123456789") == std::string::npos;
    });
    if (whole_numbers && count(cells) > needed_ && count(cells) <= 2 * needed_ && count(cells) != named_)
      fail(line, "these commas could be decimal marks or separators. Write decimal points, or add a header "
                 "that names every column.");
  }

  PointRow read_row(const Line& line) const {
    const Cells cells = cells_of(line.text, separator_);
    if (count(cells) < wanted_.dim)
      fail(line.number, fmt::format("this row has {}, but a point needs {}.", counted(count(cells), "column"),
                                    counted(wanted_.dim, "coordinate")));
    if (separator_ == ',' && !has_points_)
      check_commas(line.number, cells);
    // A cell too few or too many may have moved the others. Only leading coordinates are read regardless.
    const bool is_ragged = count(cells) < width_ || numeric_width(cells) > std::max(width_, named_);
    if (is_ragged &&
        (!wanted_.values.empty() || *std::max_element(columns_.begin(), columns_.end()) >= needed_))
      fail(line.number, fmt::format("this row has {}, but most have {}. Mend or remove the row.",
                                    counted(count(cells), "column"), width_));
    PointRow row{line.number, {}};
    for (int k = 0; k < needed_; ++k) {
      const std::string cell = columns_[k] < count(cells) ? cells[columns_[k]] : "";
      const std::optional<double> value = number_in(cell);
      if (!value)
        fail(line.number,
             fmt::format("column {} holds '{}', which is not a finite number. Mend or remove the row.",
                         columns_[k] + 1, cell));
      (k < wanted_.dim ? row.coordinates : row.values).push_back(*value);
    }
    return row;
  }

  std::string source_;
  WantedColumns wanted_;
  int needed_;
  std::vector<Line> lines_;
  char separator_ = ',';
  /// The numeric width of most rows.
  int width_ = 0;
  /// Whether any row has a decimal point.
  bool has_points_ = false;
  bool is_deepxde_ = false;
  Header header_;
  /// How many columns the header names, if it is used.
  int named_ = 0;
  std::vector<Line> doubtful_;
  /// Of the coordinates, then of the values.
  std::vector<int> columns_;
  std::vector<std::string> notes_;
};

} // namespace

std::vector<PointRow> read_points(const std::filesystem::path& path, int dim,
                                  const std::vector<std::string>& values, std::vector<std::string>* notes,
                                  ValueKind kind) {
  TableReader reader(path, {dim, values, kind});
  std::vector<PointRow> rows = reader.run();
  if (notes != nullptr)
    append(*notes, reader.notes());
  return rows;
}

} // namespace pinncheck::io
