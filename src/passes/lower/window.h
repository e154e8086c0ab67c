#include "ir/build/window.h"
