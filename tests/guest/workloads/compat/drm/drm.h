/* linux/kfd_ioctl.h includes this header, which Debian 12 lacks, and needs only the integer types from it. */
#include <linux/types.h>
