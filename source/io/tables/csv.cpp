#include "io/tables/csv.h"

#include "io/tables/csv_columns.h"
#include "io/tables/csv_layout.h"
#include "support/containers.h"
#include "support/files.h"
#include "support/parallel.h"
#include "support/progress.h"
#include "support/text.h"
#include <pinncheck/errors.h>

#include <fmt/format.h>

#include <numeric>

// A table is read in four stages: guess its separator and width (csv_layout.h); search the lines above the
// numbers for a header; choose the columns, by that header (csv_columns.h) or by position; and read the rows.
namespace pinncheck::io::csv {
namespace {

/// How much of a suspect cell a note quotes: enough to recognise it.
constexpr int max_quoted_bytes = 30;

bool is_word(const std::string& cell) {
  return !cell.empty() && !is_numeric(cell);
}

/// Whether the cells from `first` on are 0, 1, 2 and so on, which pandas writes for columns without names.
bool are_column_numbers(const Cells& cells, int first) {
  for (int k = first; k < count(cells); ++k)
    if (cells[k] != std::to_string(k - first))
      return false;
  return count(cells) > first;
}

/// A title such as "u at points" may name a field and have a word for each column, and still be no header.
bool is_prose(const Cells& words) {
  constexpr std::array linking_words{"against", "and", "at",  "for", "from", "in",
                                     "of",      "on",  "the", "vs",  "with"};
  return std::ranges::find_first_of(words, linking_words, std::equal_to()) != words.end();
}

struct Header {
  int line = 0;
  Cells names = {};
  /// How many of the wanted columns it names.
  int n_known_names = 0;
};

/// What stands above the first row of numbers.
struct Preamble {
  std::optional<Header> header;
  /// DeepXDE writes "# x, y_true, y_pred", where x stands for all coordinates and each y for all components.
  bool is_deepxde = false;
  /// Lines that start with a word and go on with numbers. Each may be a title, or a damaged point.
  std::vector<Line> doubtful_lines;

  [[nodiscard]] int n_known_names() const { return header ? header->n_known_names : 0; }
};

/// Tells the header from titles, comments and rows of units, and finds where the numbers start.
class PreambleScanner {
public:
  PreambleScanner(const WantedColumns& wanted, const Layout& layout) : wanted_(wanted), layout_(layout) {}

  /// Give it each line in turn. It returns false for the first row of data, and takes in any other line.
  bool consume(const Line& line) {
    if (line.is_comment) {
      consider_comment(line);
      return true;
    }
    const Cells cells = split_cells(line.text, layout_.separator);
    if (std::ranges::none_of(cells, is_numeric) || is_pandas_header_without_names(cells)) {
      consider_as_header(line, split_names(line.text, layout_.separator));
      // A header that was typed by hand, above rows that a program wrote, may have another separator.
      if (cells.size() == 1)
        for (const char separator : separators)
          consider_if_convincing(line, split_names(line.text, separator), 1);
      return true;
    }
    if (is_numeric(cells[0]) || std::ranges::none_of(cells, is_word))
      return false;

    // The line has both words and numbers. It may be a header with a name such as "0" or "NA", ...
    const bool has_known_header = preamble_.n_known_names() > 0;
    if (!has_known_header && count_known_names(cells, wanted_) >= wanted_.dim &&
        count(cells) >= layout_.width) {
      consider_as_header(line, cells);
      return true;
    }
    // ... a point with a label in front, or else a title or a damaged row.
    if (has_known_header && std::ranges::count_if(cells, is_numeric) >= wanted_.size())
      return false;
    preamble_.doubtful_lines.push_back(line);
    return true;
  }

  [[nodiscard]] const Preamble& preamble() const { return preamble_; }

private:
  /// ",0,1,2": an empty name over the index of the rows, and then the numbers of the columns.
  [[nodiscard]] bool is_pandas_header_without_names(const Cells& cells) const {
    return !preamble_.header && cells[0].empty() && are_column_numbers(cells, 1) &&
           count(cells) == layout_.width && layout_.width > wanted_.size();
  }

  /// A comment is free text, so a header in it may have any separator, and a label as in "columns: x y u".
  void consider_comment(const Line& line) {
    if (line.text.find("y_true, y_pred") != std::string::npos) {
      preamble_.is_deepxde = true;
      return;
    }
    const std::string without_label = line.text.substr(line.text.find(':') + 1);
    for (const std::string& text : {line.text, without_label})
      for (const char separator : separators) {
        // Where spaces separate, one known name is too few to tell a header from a remark.
        const int min_known_names = std::max(preamble_.n_known_names() + 1, separator == ' ' ? 2 : 1);
        consider_if_convincing(line, split_names(text, separator), min_known_names);
      }
  }

  /// For names that were split in another way than the rows. There must be exactly one for each column.
  void consider_if_convincing(const Line& line, const Cells& names, int min_known_names) {
    if (count(names) == layout_.width && count_known_names(names, wanted_) >= min_known_names)
      consider_as_header(line, names);
  }

  /// Keeps the line that names the most wanted columns. Of two that name equally many, the later wins if it
  /// has a name for each column. A row of units names none, and so does not replace a header of full width.
  void consider_as_header(const Line& line, const Cells& names) {
    if (is_prose(names))
      return;
    const WantedColumns coordinates{
        .dim = wanted_.dim, .ends_in_time = wanted_.ends_in_time, .axes = wanted_.axes};
    if (count(names) < layout_.width && count_known_names(names, coordinates) < wanted_.dim)
      return;
    const int n_known = count_known_names(names, wanted_);
    const bool best_has_full_width = preamble_.header && count(preamble_.header->names) == layout_.width;
    const bool wins_if_equal = count(names) == layout_.width && (n_known > 0 || !best_has_full_width);
    if (n_known > preamble_.n_known_names() || (n_known == preamble_.n_known_names() && wins_if_equal))
      preamble_.header = Header{.line = line.number, .names = names, .n_known_names = n_known};
  }

  const WantedColumns& wanted_;
  const Layout& layout_;
  Preamble preamble_;
};

class TableReader {
public:
  /// The rows should have `min_width` numbers or more.
  TableReader(const std::filesystem::path& path, WantedColumns wanted, int min_width)
      : file_name_(path.string()), wanted_(std::move(wanted)),
        lines_(content_lines(read_text_file(path, "table"))), layout_(detect_layout(lines_, min_width)) {}

  [[nodiscard]] TableOutline outline() const {
    PreambleScanner scanner(wanted_, layout_);
    for (const Line& line : lines_)
      if (!scanner.consume(line))
        break;
    TableOutline found{.width = layout_.width};
    for (const int entry : named_entries(scanner.preamble().header.value_or(Header()).names, wanted_)) {
      if (entry < wanted_.dim)
        found.coordinates.push_back(wanted_.names()[entry]);
      else
        found.values.push_back(entry - wanted_.dim);
    }
    return found;
  }

  std::vector<PointRow> read() {
    PreambleScanner scanner(wanted_, layout_);
    const auto first_row =
        std::ranges::find_if_not(lines_, [&](const Line& line) { return scanner.consume(line); });
    if (first_row == lines_.end())
      throw InputError(fmt::format("{}: there is no row of numbers. Write one point a row, with {} first.",
                                   file_name_, counted(wanted_.dim, "coordinate")));
    choose_columns(scanner.preamble(), *first_row);
    report_doubtful_line(scanner.preamble());
    lines_.erase(lines_.begin(), first_row);
    std::erase_if(lines_, [](const Line& line) { return line.is_comment; });
    std::vector<PointRow> rows(lines_.size());
    parallel::for_each(count(rows), [&](int k) { rows[k] = read_row(lines_[k]); });
    return rows;
  }

  [[nodiscard]] const std::vector<std::string>& notes() const { return notes_; }

private:
  [[nodiscard]] std::string place(int line) const { return fmt::format("{}:{}", file_name_, line); }

  [[noreturn]] void fail(int line, const std::string& message) const {
    throw InputError(place(line) + ": " + message);
  }

  void note(int line, const std::string& message) { notes_.push_back(place(line) + ": " + message); }

  [[nodiscard]] Cells cells_of(const Line& line) const { return split_cells(line.text, layout_.separator); }

  void choose_columns(const Preamble& preamble, const Line& first_row) {
    if (!preamble.header) {
      choose_by_position(preamble, first_row);
      return;
    }
    const Header& header = *preamble.header;
    // Where spaces separate, a name of two words would shift all that follow it.
    const bool has_too_many_names =
        layout_.separator == ' ' && count(header.names) > std::max(count(cells_of(first_row)), layout_.width);
    if (has_too_many_names && header.n_known_names > 0)
      note(header.line, fmt::format("this line has {} above {}, so it is not read as a header.",
                                    counted(count(header.names), "word"), counted(layout_.width, "column")));
    if (has_too_many_names || (preamble.is_deepxde && header.n_known_names == 0))
      choose_by_position(preamble, first_row);
    else
      choose_by_name(header, first_row);
  }

  void choose_by_position(const Preamble& preamble, const Line& first_row) {
    const int n_values = count(wanted_.values);
    // DeepXDE writes the true values, if it has any, between the coordinates and its predictions.
    const bool has_true_values = preamble.is_deepxde && layout_.width == wanted_.size() + n_values;
    if (n_values > 0 && layout_.width != wanted_.size() && !has_true_values)
      fail(first_row.number,
           fmt::format("the rows have {}. Write {} and then {}, or add a header with those names.",
                       counted(layout_.width, "column"), counted(wanted_.dim, "coordinate"),
                       joined(wanted_.values)));
    columns_.resize(wanted_.size());
    std::iota(columns_.begin(), columns_.end(), 0);
    if (has_true_values && wanted_.kind == ValueKind::predicted)
      std::iota(columns_.begin() + wanted_.dim, columns_.end(), wanted_.size());
    if (n_values > 1)
      note(first_row.number, fmt::format("no header names the columns, so they are taken in the order {}.",
                                         joined(wanted_.names())));
    if (layout_.width > 1 && layout_.has_decimal_points && are_column_numbers(cells_of(first_row), 0))
      note(first_row.number, "this row is read as a point. If it only numbers the columns, as pandas does "
                             "where they have no names, remove it or name them.");
  }

  void choose_by_name(const Header& header, const Line& first_row) {
    Cells names = header.names;
    // R starts each row with its number in quotes, and writes no name for that column.
    const bool has_row_numbers = first_row.text.starts_with("\"1\"") && first_row.text.rfind('"') == 2;
    if (has_row_numbers && count(names) + 1 == layout_.width)
      names.insert(names.begin(), "");
    n_named_columns_ = count(names);
    for (int column = n_named_columns_; column < layout_.width; ++column)
      names.push_back(fmt::format("column {}", column + 1));
    columns_ = match_columns(names, wanted_, place(header.line));
    report_matches(header.line, names);
  }

  /// Says which columns were taken, unless the header is just the expected one.
  void report_matches(int header_line, const Cells& column_names) {
    const Cells wanted_names = wanted_.names();
    Cells matches;
    bool is_as_expected = true;
    for (int k = 0; k < wanted_.size(); ++k) {
      const std::string& name = column_names[columns_[k]];
      matches.push_back(fmt::format("{} from '{}'", wanted_names[k], name));
      if (columns_[k] != k || lower_case(name) != lower_case(wanted_names[k]))
        is_as_expected = false;
    }
    Cells unused;
    if (!wanted_.values.empty())
      for (int column = 0; column < count(column_names); ++column)
        if (!contains(columns_, column) && !column_names[column].empty())
          unused.push_back("'" + column_names[column] + "'");
    if (!is_as_expected || !unused.empty())
      note(header_line, fmt::format("the table gives {}.{}", joined(matches),
                                    unused.empty() ? "" : " Not used: " + joined(unused) + "."));
  }

  /// Of the doubtful lines below the header, takes the first that is about as wide as a row. No point may go
  /// missing without a word, so that line gives an error or a note.
  void report_doubtful_line(const Preamble& preamble) {
    for (const Line& line : preamble.doubtful_lines) {
      const Cells cells = cells_of(line);
      const bool is_above_header = preamble.header && line.number < preamble.header->line;
      if (is_above_header || count(cells) < layout_.width - 1)
        continue;
      // A row of full width with a number among its coordinates is a point, and must pass the checks of one.
      if (count(cells) == layout_.width &&
          std::any_of(cells.begin(), cells.begin() + std::min(wanted_.dim, layout_.width), is_numeric))
        static_cast<void>(read_row(line));
      note(line.number, fmt::format("this row starts with '{}', so it is passed over as a title. If it is a "
                                    "point, mend it.",
                                    cells[0].substr(0, max_quoted_bytes)));
      return;
    }
  }

  /// In a table of one coordinate, the row "0,5" may be 0.5, or 0 and a further column. Decimal commas at
  /// most double the number of cells, and a header that names them all settles the matter.
  void check_commas_are_separators(int line, const Cells& cells) const {
    const auto is_integer = [](const std::string& cell) {
      return !cell.empty() && cell.find_first_not_of("+-0123456789") == std::string::npos;
    };
    const bool has_suspect_width = count(cells) > wanted_.size() && count(cells) <= 2 * wanted_.size() &&
                                   count(cells) != n_named_columns_;
    if (has_suspect_width && std::ranges::all_of(cells, is_integer))
      fail(line, "these commas could be decimal marks or separators. Write decimal points, or add a header "
                 "that names every column.");
  }

  /// A cell too few or too many may have moved the others into wrong columns. That is tolerated only where
  /// nothing is read but coordinates at the start of the row.
  void check_width(int line, const Cells& cells) const {
    if (count(cells) < wanted_.dim)
      fail(line, fmt::format("this row has {}, but a point needs {}.", counted(count(cells), "column"),
                             counted(wanted_.dim, "coordinate")));
    if (layout_.separator == ',' && !layout_.has_decimal_points)
      check_commas_are_separators(line, cells);
    if (std::ranges::all_of(columns_, [&](int column) { return column < wanted_.dim; }))
      return;
    if (count(cells) < layout_.width || numeric_width(cells) > std::max(layout_.width, n_named_columns_))
      fail(line, fmt::format("this row has {}, but most have {}. Mend or remove the row.",
                             counted(count(cells), "column"), layout_.width));
  }

  [[nodiscard]] PointRow read_row(const Line& line) const {
    const Cells cells = cells_of(line);
    check_width(line.number, cells);
    PointRow row{.line = line.number, .coordinates = {}};
    row.coordinates.reserve(wanted_.dim);
    for (const int column : columns_) {
      const std::string cell = column < count(cells) ? cells[column] : "";
      const std::optional<double> number = number_in(cell);
      if (!number)
        fail(line.number,
             fmt::format("column {} holds '{}', which is not a finite number. Mend or remove the row.",
                         column + 1, cell));
      if (count(row.coordinates) < wanted_.dim)
        row.coordinates.push_back(*number);
      else
        row.values.push_back(*number);
    }
    return row;
  }

  std::string file_name_;
  WantedColumns wanted_;
  std::vector<Line> lines_;
  Layout layout_;
  /// The column of each coordinate, and then of each value.
  std::vector<int> columns_;
  /// How many columns the header names. Zero if they are chosen by position.
  int n_named_columns_ = 0;
  std::vector<std::string> notes_;
};

} // namespace
} // namespace pinncheck::io::csv

namespace pinncheck::io {

namespace {

std::vector<PointRow> read_columns(const std::filesystem::path& path, const csv::WantedColumns& wanted,
                                   std::vector<std::string>* notes) {
  show_progress("Reading " + path.string());
  csv::TableReader reader(path, wanted, wanted.size());
  std::vector<PointRow> rows = reader.read();
  if (notes != nullptr)
    append(*notes, reader.notes());
  return rows;
}

csv::WantedColumns columns_for(const Variables& variables, const std::vector<std::string>& value_names,
                               ValueKind kind) {
  return {.dim = variables.size() - variables.first_named(),
          .values = value_names,
          .kind = kind,
          .ends_in_time = variables.has_time,
          .axes = variables.axes};
}

} // namespace

TableOutline outline_of(const std::filesystem::path& path, const Variables& variables,
                        const std::vector<std::string>& value_names) {
  // A coordinate and a value.
  constexpr int min_width = 2;
  return csv::TableReader(path, columns_for(variables, value_names, ValueKind::measured), min_width)
      .outline();
}

std::vector<PointRow> read_points(const std::filesystem::path& path, int dim,
                                  const std::vector<std::string>& value_names,
                                  std::vector<std::string>* notes, ValueKind kind) {
  return read_columns(path, {.dim = dim, .values = value_names, .kind = kind}, notes);
}

std::vector<PointRow> read_points(const std::filesystem::path& path, const Variables& variables,
                                  const std::vector<std::string>& value_names,
                                  std::vector<std::string>* notes, ValueKind kind) {
  return read_columns(path, columns_for(variables, value_names, kind), notes);
}

} // namespace pinncheck::io
