#pragma once

#include "writers/nettrace/address_book.h"

namespace traceconv::nettrace_writer {

// Passes on the payload of a ProcessSymbol event for each run of used addresses that lie in one function.
void write_symbols(const Workspace& workspace, const AddressBook& addresses,
                   const std::function<void(std::string_view payload)>& write);

}  // namespace traceconv::nettrace_writer
