#pragma once

#include "common/cgroup/names.h"
