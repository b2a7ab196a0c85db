app: \
  main.o \
  libmath.a \
  libbase.a \
  libidle.a \
  libmath.a

main.o:

libmath.a:

libbase.a:

libidle.a:

libmath.a:
