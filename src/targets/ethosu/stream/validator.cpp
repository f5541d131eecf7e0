// Walks a stream, and adds up what its operations reach.
#include "targets/ethosu/stream/validator.h"
