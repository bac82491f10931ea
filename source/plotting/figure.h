#pragma once

#include <string>
#include <string_view>

/// A finished figure, and the pieces of SVG that plots and colour maps share. Lengths are in SVG's pixels, of
/// which 96 make an inch. They count from the top left corner, with y running down. A figure is about as wide
/// as a column of a journal, and its text then has 9 points.
namespace pinncheck::plotting {

struct Figure {
  /// The heading in the report. Consecutive figures of one group stand side by side under it.
  std::string group;
  /// Plain text. It also names the figure's own files.
  std::string title;
  /// A whole SVG document, which can also stand inside HTML.
  std::string svg;
  /// The numbers that it shows.
  std::string csv;
  /// Whether it is as wide as two columns.
  bool is_wide = false;
};

/// A position in a figure.
struct Pixel {
  double x = 0;
  double y = 0;
};

/// The mean width of a character, and the distance between lines of text.
constexpr double character_width = 7;
constexpr double line_height = 16;

/// A user's text, made safe as text or as an attribute in HTML and SVG. Control characters other than line
/// breaks become spaces, and bytes that are not UTF-8 become U+FFFD.
std::string escaped(std::string_view text);

/// An SVG document with a white background, the elements in `body`, and a title in its top 20 pixels. The
/// title is escaped here, and set smaller if it is long.
std::string svg_document(double width, double height, const std::string& title, const std::string& body);

/// Which point of a text lies at its position.
enum class TextAnchor { start, middle, end };

/// One line of text, whose baseline passes through `at`. `markup` must have been escaped.
std::string svg_text(const Pixel& at, const std::string& markup, TextAnchor anchor = TextAnchor::middle);

std::string svg_line(const Pixel& from, const Pixel& to, const std::string& attributes);

/// With padding and without line breaks, as a data: URL needs it.
std::string base64(std::string_view bytes);

} // namespace pinncheck::plotting
