CFLAGS += -g -ffunction-sections -flto
all: app gpu flag
app: main.o libused.a libidle.a
	$(CC) main.o -L. -lused libidle.a -o $@
gpu: gpu.o
	nvcc -dlto -arch sm_80 $^ -o $@
lib%.a: %.o
	ar rcs $@ $<
gpu.o: gpu.cu
	nvcc -dc -lineinfo -gencode arch=compute_80,code=lto_80 -gencode arch=compute_80,code=compute_80 $< -o $@
flag: flag.o
	nvcc $^ -o $@
flag.o: gpu.cu
	nvcc -rdc true -c $< -o $@
