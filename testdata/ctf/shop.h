// LTTng-UST reads this file several times, each time with other macros.
#undef LTTNG_UST_TRACEPOINT_PROVIDER
#define LTTNG_UST_TRACEPOINT_PROVIDER shop
#undef LTTNG_UST_TRACEPOINT_INCLUDE
#define LTTNG_UST_TRACEPOINT_INCLUDE "shop.h"

#if !defined(SHOP_H) || defined(LTTNG_UST_TRACEPOINT_HEADER_MULTI_READ)
#define SHOP_H

#include <lttng/tracepoint.h>

#ifndef SHOP_SIZES
#define SHOP_SIZES
static const short sizes[] = {-3, 0, 300, 7};
#endif

// clang-format off
LTTNG_UST_TRACEPOINT_ENUM(shop, state, LTTNG_UST_TP_ENUM_VALUES(
    lttng_ust_field_enum_value("NEW", 0)
    lttng_ust_field_enum_range("BUSY", 1, 3)))

LTTNG_UST_TRACEPOINT_EVENT(shop, order, LTTNG_UST_TP_ARGS(int, id, const char*, item), LTTNG_UST_TP_FIELDS(
    lttng_ust_field_integer(int, id, id)
    lttng_ust_field_integer_hex(unsigned long, key, 0xfedcba9876543210 + id)
    lttng_ust_field_integer_network(unsigned short, port, id)
    lttng_ust_field_float(double, cost, id / 4.0)
    lttng_ust_field_float(float, rate, id / 2.0F)
    lttng_ust_field_string(item, item)
    lttng_ust_field_array(short, first, sizes, 3)
    lttng_ust_field_sequence(short, some, sizes, size_t, id & 3)
    lttng_ust_field_sequence_text(char, prefix, item, size_t, 2)
    lttng_ust_field_enum(shop, state, int, state, id & 3)))
// clang-format on

#endif

#include <lttng/tracepoint-event.h>
