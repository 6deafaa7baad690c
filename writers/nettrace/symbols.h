#pragma once

#include "writers/nettrace/address_book.h"

namespace traceconv::nettrace_writer {

// Announces a name for each run of used addresses that lie in one function: a ProcessSymbol event, or in the runtime's
// form a method of a rundown.
void write_symbols(const Workspace& workspace, const AddressBook& addresses, const SystemEvents& events,
                   const AddressBook::Announce& announce);

}  // namespace traceconv::nettrace_writer
