#pragma once

#include <string>
#include <string_view>

namespace pinncheck::report {

/// A picture for a report. Those of one group stand side by side.
struct Figure {
  std::string group;
  std::string title;
  std::string svg;
};

/// A user's text as text in HTML or SVG. Control characters and bytes that are not UTF-8 are replaced.
std::string escaped(std::string_view text);

/// An SVG document with a white ground and a title above `body`.
std::string svg_document(int width, int height, const std::string& title, const std::string& body);

/// `anchor` is "start", "middle" or "end".
std::string svg_text(double x, double y, const std::string& text, const std::string& anchor = "middle");

std::string base64(std::string_view bytes);

} // namespace pinncheck::report
