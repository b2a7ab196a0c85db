app: \
 main.o \
 libmath.a \
 libbase.a \
 libidle.a

main.o:

libmath.a:

libbase.a:

libidle.a:
