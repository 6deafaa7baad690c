// Recognises a JSON file whose first member is so large that the head shows no key of its format.
#pragma once

#include "app/pipeline/format_list.h"

namespace traceconv {

// The format that the later members name, or else `guess`, which is what the head alone gave. To see them, it makes
// such an input seekable. It reads nothing away.
const ReaderFormat& reader_by_late_keys(Detected guess, Input& input, const FormatList& formats,
                                        const FormatOptions& options);

}  // namespace traceconv
