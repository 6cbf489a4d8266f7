// The separate debug file of a running program, for its unwind rules. Reports use the finder.
#pragma once

/**
 * Open the debug file of the binary at @fd, which is @path below the folder @root, if that has a
 * .debug_frame. It is looked for by build-id and by debug link. -1 if there is none.
 */
int op_debug_frame_file_open(int root, int fd, const char *path);
