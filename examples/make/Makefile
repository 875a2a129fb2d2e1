# A Makefile that was there before budget. The marked lines are all that it gained. Run: make

CC = arm-none-eabi-gcc
CXX = arm-none-eabi-g++
CORE = -mcpu=cortex-m4 -mthumb -mfloat-abi=hard -mfpu=fpv4-sp-d16
CFLAGS = $(CORE) -Os -fdata-sections -fno-exceptions -MMD -MP
SCRIPTS = ../kws/stm32f411.ld ../kws/sections.ld
LDFLAGS = $(CORE) -nostartfiles --specs=nano.specs $(SCRIPTS:%=-T %) -Wl,-Map=build/firmware.map
OBJECTS = build/startup.o build/main.o
VPATH = ../kws

CFLAGS += -I build  # budget
OBJECTS += build/kws_model.o  # budget

.PHONY: all
all: build/firmware.elf

all: build/passed  # budget
build/passed: build/firmware.elf ; budget check build/firmware.map --elf $< --brief --stamp $@  # budget
build/budget.d: ; budget generate --out build --depfile $@  # budget
include build/budget.d $(wildcard build/passed.d)  # budget

build/firmware.elf: $(OBJECTS) $(SCRIPTS)
	$(CXX) $(LDFLAGS) $(OBJECTS) -o $@

build/%.o: %.c | build
	$(CC) $(CFLAGS) -c $< -o $@

build/%.o: %.cc | build
	$(CXX) $(CFLAGS) -c $< -o $@

build/%.o: build/%.cc
	$(CXX) $(CFLAGS) -c $< -o $@

build:
	mkdir $@

-include $(OBJECTS:.o=.d)
