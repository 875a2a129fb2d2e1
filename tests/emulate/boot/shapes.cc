// Functions whose frames, ways out and constants are read back from their code.
#define APART __attribute__((noipa))

extern "C" {
volatile int flag;
APART int Take(volatile void* pointer, unsigned size) { return flag; }

#define FRAME(size) APART int Frame##size() { volatile char buffer[size]; return Take(buffer, 0) + 1; }
FRAME(4) FRAME(500) FRAME(520) FRAME(1500) FRAME(4100) FRAME(70000)

APART int Leaf(int value) { return value + 1; }
APART int Registers(int a, int b, int c, int d) {
  int e = Take(0, a), f = Take(0, b), g = Take(0, c), h = Take(0, d);
  return Take(0, 0) * a + b * e + c * f + d * g + h;
}
#ifdef __ARM_FP
APART float Floats(float a, float b, float c) { return Take(0, 0) ? a * b : c; }
#endif
APART int EarlyReturn(int value) {
  if (!value) return 0;
  volatile char buffer[200];
  return Take(buffer, 0) + 1;
}

APART void Endless() { for (;;) Take(0, 0); }
APART int TailCall() { return Take(0, 1); }

#define CONSTANT(size) APART int Constant##size() { return Take(0, size) + 1; }
CONSTANT(200) CONSTANT(300) CONSTANT(2048) CONSTANT(9001) CONSTANT(65535) CONSTANT(100003)

APART int TakeSix(int, int, int, int, unsigned size, int) { return flag; }
APART int OnTheStack() { return TakeSix(1, 2, 3, 4, 9001, 6) + 1; }

APART int Chosen() { return Take(0, flag ? 2048 : 9001) + 1; }
APART int ChosenSmall() { return Take(0, flag == 3 ? 100 : 200) + 1; }
APART int Added() { return Take(0, flag + 9001) + 1; }
APART int Scaled() { return Take(0, flag * 9001) + 1; }
}
