"""The headers that a generated `N.h` would hide, once its folder is on the include path."""

_C = """assert complex ctype errno fenv float inttypes iso646 limits locale math setjmp
    signal stdalign stdarg stdatomic stdbit stdbool stdckdint stdcountof stddef stddefer stdfix
    stdint stdio stdlib stdmchar stdnoreturn string tgmath threads time uchar wchar wctype"""
_POSIX = """aio cpio devctl dirent dlfcn endian fcntl fmtmsg fnmatch ftw glob grp iconv
    langinfo libgen libintl monetary mqueue ndbm netdb nl_types poll pthread pwd re_comp regex
    regexp sched search semaphore spawn strings stropts syslog tar termios trace ucontext ulimit
    unistd utime utmp utmpx varargs wordexp"""
_UNIX = """aliases alloca ar argp argz byteswap crypt curses elf envz err error execinfo
    features fpu_control fstab fts gconv getopt gshadow ieee754 ifaddrs lastlog libutil link malloc
    mcheck memory mntent ncurses nlist nss obstack paths printf proc_service pty resolv sgtty shadow
    stab stdio_ext syscall sysexits termcap termio thread_db ttyent util values wait xlocale
    availability availabilityinternal availabilitymacros targetconditionals zconf zlib"""
_EMBEDDED = """cmsis_compiler cmsis_gcc envlock fastmath ieeefp newlib picolibc reent
    unctrl arduino freertos"""
_WINDOWS = """basetsd conio corecrt crtdbg crtdefs direct dos excpt io mbstring process sal
    share tchar vadefs vcruntime winbase windef windows winerror winnt winsock winsock2 winuser
    ws2tcpip"""
_COMPILER = """arm_acle arm_bf16 arm_cmse arm_fp16 arm_math arm_mve arm_neon arm_sve
    arm_vector_types cpuid cxxabi gcov mm_malloc omp quadmath syslimits unwind"""
_HEADERS = frozenset(f"{_C} {_POSIX} {_UNIX} {_EMBEDDED} {_WINDOWS} {_COMPILER}".split())


def is_header(name: str) -> bool:
    """Whether `name.h` is one, in any letter case: some file systems tell none apart."""
    return name.lower() in _HEADERS or name.lower().endswith("intrin")
