// Integer work of many kinds, whose result is the same on every core.
typedef unsigned int u32;
static const short table[] = {-30000, 7, 255, -1, 12345, -256, 32767, 2};
static unsigned char bytes[64];
static unsigned short halves[8];

__attribute__((noipa)) static u32 many(u32 a, u32 b, u32 c, u32 d, u32 e, u32 f, u32 g, u32 h) {
  return a + 2 * b + 4 * c + 8 * d - e * 2 - f * 4 - g * 8 + (h ^ a);
}
__attribute__((noipa)) static u32 nest(u32 depth) { return depth ? nest(depth - 1) * 3 ^ depth : 1; }

u32 mix(u32 x, u32 y) {
  u32 sum = 0;
  for (int i = 0; i < 40; ++i) {
    x = x * 1664525 + 1013904223;
    int s = x, t = y, n = x >> 27;
    long long wide = (long long)s << 29 ^ t;
    bytes[x >> 26] = x >> 7;
    halves[i & 7] = x >> 3;
    switch (x >> 13 & 7) {
      case 0: sum += (s >> n) + (x >> n) + (x << n) + (s >> 19) + (x << 21); break;
      case 1: sum += (wide >> n) + (u32)((unsigned long long)wide << n >> 32); break;
      case 2: sum += (s < t) + 2 * (x < y) + 4 * (s >= 10) + 8 * (x >= 32768) + (s < 0 ? -x : x); break;
      case 3: sum += table[x & 7] + (signed char)bytes[y & 63] + halves[y & 7]; break;
      case 4: sum += many(x, y, sum, i, n, x >> 3, y << 2, ~x); break;
      case 5: sum += (x & y ? 3 : 5) + (x & 0x100000 ? 7 : 11) + ((x & y) == y) + (x >> n & 1 ? 13 : 17); break;
      case 6: sum += (short)x * (short)y + (unsigned short)x * (u32)(unsigned short)y + __builtin_clz(x | 1); break;
      default: sum += nest(n) + (x << n | x >> (-n & 31)) + (x >> 5 & 0x3ff);
    }
    y ^= sum;
  }
  return sum;
}
