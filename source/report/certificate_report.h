#pragma once

#include "report/json.h"
#include "report/text_table.h"

#include <pinncheck/certificate.h>

/// The output of `pinncheck certify`. A bound is rounded outward, so that it still holds as printed.
namespace pinncheck::report {

/// A certificate's four figures, each with its key in JSON and in --require.
std::vector<std::pair<std::string, Bounds>> figures_of(const Certificate& certificate);

/// Such as "u.l2".
std::string key_of(const Certificate::Error& error);

/// With the keys that docs/commands.md lists, but for the warnings and the requirements.
Json certificate_json(const Certificate& certificate);
std::vector<Section> certificate_sections(const Certificate& certificate);
/// The most telling bound, in one sentence.
std::string certificate_summary(const Certificate& certificate);

} // namespace pinncheck::report
