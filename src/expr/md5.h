// The MD5 digest (RFC 1321), for the SQL function of that name. It is not secure.
#ifndef WR_MD5_H
#define WR_MD5_H

#include "base/text.h"

enum { WR_MD5_SIZE = 16 };

void wr_md5(wr_str bytes, uint8_t digest[WR_MD5_SIZE]);

#endif
