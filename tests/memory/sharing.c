// Variables for recordings of memory accesses. It is never run: each function is one access.
struct slot {
  long hits;
  int misses;
  unsigned busy : 1, stale : 1;
};
struct stats {
  long reads;
  long writes;
  struct {
    int x, y;
  } position;
  struct slot slots[2];
};
typedef struct {
  char tag;
  long first;
  union {
    long whole;
    double real;
  };
} pair;

#define OWN_LINE __attribute__((aligned(64)))
struct stats stats OWN_LINE;
struct slot table[8] OWN_LINE;
long total OWN_LINE;
volatile pair couple OWN_LINE;
short grid[4][8] OWN_LINE;
struct stats* current OWN_LINE;

void count_read(void) { stats.reads++; }
void count_write(void) { stats.writes++; }
void move(void) { stats.position.y++; }
void add_to_total(void) { total++; }
long a_function_with_a_name_that_is_longer_than_its_column(void) { return total; }

int main(void) {
  static int calls OWN_LINE;
  return ++calls;
}

typedef long two_longs __attribute__((vector_size(16), may_alias));
void store_both(two_longs both) { *(two_longs*)&stats = both; }
int load_int(const int* place) { return *place; }
