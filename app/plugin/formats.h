#pragma once

#include "app/plugin/plugin.h"

namespace traceconv::plugin {

// Asks the plugin to describe itself, and adds a reader, a writer or both that run it.
void add_formats(const Plugin& plugin, FormatList& formats);

}  // namespace traceconv::plugin
