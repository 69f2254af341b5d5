#pragma once

/* Call it first in main(). If descriptor 0, 1 or 2 is closed, the next socket or file would take its number and get our
 * output. This holds the number with a descriptor that fails as a closed one does, and that no program inherits. */
void standard_streams_reserve(void);
