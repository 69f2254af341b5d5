#pragma once

#include "common/base/message.h"

/* A long name of C++ or Rust with "<...>" for its templates' arguments. Any other name stays as it is. */
Message function_name_shorten(const char *name);
