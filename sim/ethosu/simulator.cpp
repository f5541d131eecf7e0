// The model behind its public header.
#include "sim/ethosu/simulator.h"
