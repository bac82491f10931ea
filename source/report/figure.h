#pragma once

#include <string>
#include <string_view>

/// A finished figure of a report, and the pieces of SVG that plots and pictures share. Lengths are in SVG's
/// pixels, from the top left corner, with y running down.
namespace pinncheck::report {

struct Figure {
  /// The heading in the report. Consecutive figures of one group stand side by side under it.
  std::string group;
  /// Plain text. It also names the figure's own file.
  std::string title;
  /// A whole SVG document, which can also stand inside HTML.
  std::string svg;
};

/// A user's text, made safe as text or as an attribute in HTML and SVG. Control characters other than line
/// breaks become spaces, and bytes that are not UTF-8 become U+FFFD.
std::string escaped(std::string_view text);

/// An SVG document with a white background, the elements in `body`, and a title in its top 20 pixels. The
/// title is escaped here.
std::string svg_document(int width, int height, const std::string& title, const std::string& body);

/// Which point of a text lies at its x.
enum class TextAnchor { start, middle, end };

/// One line of text with its baseline at `y`. It is escaped here.
std::string svg_text(double x, double y, const std::string& text, TextAnchor anchor = TextAnchor::middle);

/// With padding and without line breaks, as a data: URL needs it.
std::string base64(std::string_view bytes);

} // namespace pinncheck::report
