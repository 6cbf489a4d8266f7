// The table of OProfile's CPU type numbers.
#include "libop/legacy/cpu.h"

#include "libop/base/text.h"
#include "libop/legacy/file.h"

static const struct op_legacy_cpu cpus[] = {
	{ 0, 0, "i386/ppro", "Pentium Pro" },
	{ 1, 1, "i386/pii", "PII" },
	{ 2, 2, "i386/piii", "PIII" },
	{ 3, 3, "i386/athlon", "Athlon" },
	{ 4, 4, "timer", "CPU with timer interrupt" },
	{ -1, 5, "rtc", "CPU with RTC device" },
	{ 5, 6, "i386/p4", "P4 / Xeon" },
	{ -1, 7, "ia64/ia64", "IA64" },
	{ -1, 8, "ia64/itanium", "Itanium" },
	{ -1, 9, "ia64/itanium2", "Itanium 2" },
	{ 6, 10, "x86-64/hammer", "AMD64 processors" },
	{ 7, 11, "i386/p4-ht", "P4 / Xeon with 2 hyper-threads" },
	{ -1, 12, "alpha/ev4", "Alpha EV4" },
	{ -1, 13, "alpha/ev5", "Alpha EV5" },
	{ -1, 14, "alpha/pca56", "Alpha PCA56" },
	{ -1, 15, "alpha/ev6", "Alpha EV6" },
	{ 8, 16, "alpha/ev67", "Alpha EV67" },
	{ 9, 17, "i386/p6_mobile", "Pentium M (P6 core)" },
	{ 10, 18, "arm/xscale1", "ARM/XScale PMU1" },
	{ 11, 19, "arm/xscale2", "ARM/XScale PMU2" },
	{ 12, 20, "ppc64/power4", "ppc64 POWER4" },
	{ 13, 21, "ppc64/power5", "ppc64 POWER5" },
	{ 14, 22, "ppc64/power5+", "ppc64 POWER5+" },
	{ 15, 23, "ppc64/970", "ppc64 970" },
	{ 16, 24, "mips/20K", "MIPS 20K" },
	{ 17, 25, "mips/24K", "MIPS 24K" },
	{ 18, 26, "mips/25K", "MIPS 25K" },
	{ 19, 27, "mips/34K", "MIPS 34K" },
	{ 20, 28, "mips/5K", "MIPS 5K" },
	{ 21, 29, "mips/r10000", "MIPS R10000" },
	{ 22, 30, "mips/r12000", "MIPS R12000" },
	{ 23, 31, "mips/rm7000", "QED RM7000" },
	{ 24, 32, "mips/rm9000", "PMC-Sierra RM9000" },
	{ 25, 33, "mips/sb1", "Sibyte SB1" },
	{ 26, 34, "mips/vr5432", "NEC VR5432" },
	{ 27, 35, "mips/vr5500", "NEC VR5500" },
	{ 28, 36, "ppc/e500", "e500" },
	{ 29, 37, "ppc/e500v2", "e500v2" },
	{ 30, 38, "i386/core", "Core Solo / Duo" },
	{ 31, 39, "ppc/7450", "PowerPC G4" },
	{ 32, 40, "i386/core_2", "Core 2" },
	{ 33, 41, "ppc64/power6", "ppc64 POWER6" },
	{ 34, 42, "ppc64/970MP", "ppc64 970MP" },
	{ -1, 43, "ppc64/cell-be", "ppc64 Cell Broadband Engine" },
	{ 35, 44, "x86-64/family10", "AMD64 family10" },
	{ -1, 45, "ppc64/pa6t", "ppc64 PA6T" },
	{ 36, 46, "arm/mpcore", "ARM 11MPCore" },
	{ 37, 47, "arm/armv6", "ARM V6 PMU" },
	{ 38, 48, "ppc64/power5++", "ppc64 POWER5++" },
	{ 39, 49, "ppc/e300", "e300" },
	{ -1, 50, "avr32", "AVR32" },
	{ 40, 51, "arm/armv7", "ARM Cortex-A8" },
	{ 41, 52, "i386/arch_perfmon", "Intel Architectural Perfmon" },
	{ 42, 53, "x86-64/family11h", "AMD64 family11h" },
	{ 43, 54, "ppc64/power7", "ppc64 POWER7" },
	{ -1, 55, "ppc64/ibm-compat-v1", "ppc64 compat version 1" },
	{ 44, 56, "i386/core_i7", "Intel Core/i7" },
	{ 45, 57, "i386/atom", "Intel Atom" },
	{ 46, 58, "mips/loongson2", "Loongson2" },
	{ 47, 59, "i386/nehalem", "Intel Nehalem microarchitecture" },
	{ 48, 60, "arm/armv7-ca9", "ARM Cortex-A9" },
	{ 49, 61, "mips/74K", "MIPS 74K" },
	{ 50, 62, "mips/1004K", "MIPS 1004K" },
	{ 51, 63, "x86-64/family12h", "AMD64 family12h" },
	{ 52, 64, "x86-64/family14h", "AMD64 family14h" },
	{ 53, 65, "x86-64/family15h", "AMD64 family15h" },
	{ 54, 66, "i386/westmere", "Intel Westmere microarchitecture" },
	{ 55, 67, "arm/armv7-scorpion", "ARMv7 Scorpion" },
	{ 56, 68, "arm/armv7-scorpionmp", "ARMv7 ScorpionMP" },
	{ 57, 69, "i386/sandybridge", "Intel Sandy Bridge microarchitecture" },
	{ 58, 70, "tile/tile64", "TILE64" },
	{ 59, 71, "tile/tilepro", "TILEPro" },
	{ 60, 72, "tile/tilegx", "TILE-GX" },
	{ 61, 73, "s390/z10", "IBM System z10" },
	{ 62, 74, "s390/z196", "IBM zEnterprise z196" },
	{ 63, 75, "i386/ivybridge", "Intel Ivy Bridge microarchitecture" },
	{ 64, 76, "arm/armv7-ca5", "ARM Cortex-A5" },
	{ 65, 77, "arm/armv7-ca7", "ARM Cortex-A7" },
	{ 66, 78, "arm/armv7-ca15", "ARM Cortex-A15" },
	{ 67, 79, "i386/haswell", "Intel Haswell microarchitecture" },
	{ 68, 80, "s390/zEC12", "IBM zEnterprise EC12" },
	{ 69, 81, "x86-64/generic", "AMD64 generic" },
	{ 70, 82, "ppc64/architected_events_v1", "IBM Power Architected Events V1" },
	{ 71, 83, "ppc64/power8", "ppc64 POWER8" },
	{ 72, -1, "ppc/e500mc", "e500mc" },
	{ 73, -1, "ppc/e6500", "e6500" },
	{ 74, -1, "i386/silvermont", "Intel Silvermont microarchitecture" },
	{ 75, -1, "arm/armv7-krait", "ARMv7 Krait" },
	{ 76, -1, "arm/armv8-xgene", "APM X-Gene" },
	{ 77, -1, "i386/broadwell", "Intel Broadwell microarchitecture" },
	{ 78, -1, "arm/armv8-ca57", "ARM Cortex-A57" },
	{ 79, -1, "arm/armv8-ca53", "ARM Cortex-A53" },
	{ 80, -1, "i386/skylake", "Intel Skylake microarchitecture" },
	{ 81, -1, "i386/goldmont", "Intel Goldmont microarchitecture" },
	{ 82, -1, "i386/goldmontplus", "Intel Goldmont Plus microarchitecture" },
	{ 83, -1, "s390/z13", "IBM z13" },
	{ 84, -1, "arm/armv7-ca17", "ARM Cortex-A17" },
	{ 85, -1, "ppc64/power9", "ppc64 POWER9" },
	{ 86, -1, "i386/knightslanding", "Intel Knights Landing" },
	{ 87, -1, "arm/armv8-thunderx2", "Cavium ThunderX2" },
};

const struct op_legacy_cpu *op_legacy_cpu_by_number(uint32_t file_version, uint32_t number)
{
	for (size_t i = 0; i < OP_ARRAY_LEN(cpus); i++) {
		int64_t own =
			file_version < OP_LEGACY_VERSION ? cpus[i].old_number : cpus[i].number;
		if (own == number)
			return &cpus[i];
	}
	return NULL;
}

const struct op_legacy_cpu *op_legacy_cpu_by_type(const char *type)
{
	for (size_t i = 0; i < OP_ARRAY_LEN(cpus); i++)
		if (op_streq(cpus[i].type, type))
			return &cpus[i];
	return NULL;
}
