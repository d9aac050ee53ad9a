#pragma once

#include <cstddef>

namespace crosspose {

// Asks for huge pages behind fresh memory, where the system allows: small ones are slow to fault
// in.
void prefer_huge_pages(void* memory, std::size_t bytes);

}  // namespace crosspose
