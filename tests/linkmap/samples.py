"""One imaginary firmware's map, as armlink, ILINK and lld would write it."""

ARMLINK = """\
Component: ARM Compiler 6.21 Tool: armlink [5ec1fa00]

==============================================================================

Section Cross References

    main.o(.text.main) refers to conv.o(.text._ZN6tflite16Register_CONV_2DEv) for tflite::Register_CONV_2D()
    conv.o(.text._ZN6tflite16Register_CONV_2DEv) refers (Special) to printf.o(.text) for printf

==============================================================================

Image Symbol Table

    Global Symbols

    Symbol Name                              Value     Ov Type        Size  Object(Section)

    printf                                   0x08000071   Thumb Code    16  printf.o(.text)
    putchar                                  0x08000081   Thumb Code    16  printf.o(.text)
    tensor_arena                             0x20000020   Data        1024  main.o(.bss)

==============================================================================

Memory Map of the image

  Image Entry point : 0x08000001

  Load Region LR_IROM1 (Base: 0x08000000, Size: 0x000000a0, Max: 0x00010000, ABSOLUTE)

    Execution Region ER_IROM1 (Exec base: 0x08000000, Load base: 0x08000000, Size: 0x00000090, Max: 0x00010000, ABSOLUTE)

    Exec Addr    Load Addr    Size         Type   Attr      Idx    E Section Name        Object

    0x08000000   0x08000000   0x0000002e   Code   RO            3  * .text.main          main.o
    0x0800002e   0x0800002e   0x00000002   PAD
    0x08000030   0x08000030   0x00000040   Code   RO           40    .text._ZN6tflite16Register_CONV_2DEv  conv.o
    0x08000070   0x08000070   0x00000020   Code   RO           71    .text               c_w.l(printf.o)


    Execution Region RW_IRAM1 (Exec base: 0x20000000, Load base: 0x08000090, Size: 0x00000620, Max: 0x00005000, ABSOLUTE)

    Exec Addr    Load Addr    Size         Type   Attr      Idx    E Section Name        Object

    0x20000000   0x08000090   0x00000010   Data   RW            5    .data               main.o
    0x20000010        -       0x00000410   Zero   RW            6    .bss                main.o
    0x20000420        -       0x00000200   Zero   RW            1    STACK               startup.o


==============================================================================

Image component sizes

    Total RO  Size (Code + RO Data)                  144 (   0.14kB)
    Total RW  Size (RW Data + ZI Data)              1568 (   1.53kB)
    Total ROM Size (Code + RO Data + RW Data)        160 (   0.16kB)

==============================================================================
"""  # noqa: E501

IAR = """\
###############################################################################
#
# IAR ELF Linker V9.40.1.364/W64 for ARM
#
###############################################################################

*******************************************************************************
*** PLACEMENT SUMMARY
***

"A0":  place at address 0x800'0000 { ro section .intvec };
"P1":  place in [from 0x800'0000 to 0x800'ffff] { ro };
"P2":  place in [from 0x2000'0000 to 0x2000'4fff] {
          rw, block CSTACK };

  Section            Kind         Address  Alignment    Size  Object
  -------            ----         -------  ---------    ----  ------
"A0":                                                   0x2e
  .intvec            ro code   0x800'0000          4    0x2e  main.o [1]
                             - 0x800'002e               0x2e

"P1":                                                   0x6a
  .text              ro code   0x800'0030          4    0x3e  conv.o [1]
  .text              ro code   0x800'0070          4    0x20  printf.o [2]
  Initializer bytes  const     0x800'0090          4     0xa  <for P2-1>
                             - 0x800'009a               0x6a

"P2", part 1 of 2:                                     0x420
  P2-1                        0x2000'0000          4    0x10  <Init block>
    .data            inited   0x2000'0000          4    0x10  main.o [1]
  .bss.a_name_too_long_for_its_column
                     zero     0x2000'0010         16   0x410  main.o [1]
                            - 0x2000'0420              0x420

"P2", part 2 of 2:                                     0x200
  CSTACK                      0x2000'4e00          8   0x200  <Block>
    CSTACK           uninit   0x2000'4e00              0x200  <Block tail>
                            - 0x2000'5000              0x200

*******************************************************************************
*** ENTRY LIST
***

Entry                       Address   Size  Type      Object
-----                       -------   ----  ----      ------
CSTACK$$Base            0x2000'4e00          --   Gb  - Linker created -
printf                   0x800'0071   0x20  Code  Gb  printf.o [2]
tensor_arena            0x2000'0020  0x400  Data  Lc  main.o [1]
tflite::Register_CONV_2D()
                         0x800'0031   0x3e  Code  Gb  conv.o [1]


[1] = C:\\My Projects (old)\\Debug\\Obj
[2] = dl7M_tln.a

    142 bytes of readonly  code memory
     10 bytes of readonly  data memory
  1'568 bytes of readwrite data memory

Errors: none
Warnings: none
"""

LLD = """\
     VMA      LMA     Size Align Out     In      Symbol
       0        0        0     1 STACK_SIZE = 0x200
 8000000  8000000       90     4 .text
 8000000  8000000       2e     2         main.o:(.text.main)
 8000000  8000000        0     1                 $t
 8000001  8000001       2e     1                 main
 8000030  8000030       30     4         conv.o:(.text._ZN6tflite16Register_CONV_2DEv)
 8000060  8000060       20     4         /opt/arm (14)/libc.a(printf.o):(.text)
 8000060  8000060        0     1                 $t.1
 8000061  8000061       20     1                 printf
 8000080  8000080       10     1         <internal>:(.rodata.str1.1)
20000000  8000090       10     4 .data
20000000  8000090       10     4         main.o:(.data)
20000010  80000a0      610    16 .bss
20000010  80000a0      410    16         main.o:(.bss)
20000020  80000b0      400     1                 tensor_arena
20000420  80004b0      200     1         . += STACK_SIZE
       0        0        9     1 build.label
       0        0        9     1         main.o:(build.label)
       0        0       40     4 .symtab
       0        0       30     1 .shstrtab
       0        0       20     1 .strtab
       0        0       20     1         <internal>:(.strtab)
"""
