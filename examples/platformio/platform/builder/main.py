"""The least that a PlatformIO platform does: choose the compiler, link, and make an image."""

from SCons.Script import Default, DefaultEnvironment

core = ["-mcpu=cortex-m4", "-mthumb", "-mfloat-abi=hard", "-mfpu=fpv4-sp-d16"]
scripts = ["-T", "../kws/stm32f411.ld", "-T", "../kws/sections.ld"]
env = DefaultEnvironment()
env.Replace(CC="arm-none-eabi-gcc", CXX="arm-none-eabi-g++", AR="arm-none-eabi-ar")
env.Replace(PROGNAME="firmware", PROGSUFFIX=".elf")
env.Append(CCFLAGS=core, LINKFLAGS=[*core, *scripts, "-nostartfiles", "--specs=nano.specs"])

elf = env.BuildProgram()
image = env.Command("$BUILD_DIR/firmware.bin", elf, "arm-none-eabi-objcopy -O binary $SOURCES $TARGET")
env.AlwaysBuild(env.Alias("upload", image, env.Action(lambda **_: None, "Uploading $SOURCE")))
Default(env.Alias("buildprog", image))
