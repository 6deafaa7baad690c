// Spends its time in checksum(), waits for a lock, and commits two events of its own that overlap without nesting.
import jdk.jfr.Event;
import jdk.jfr.Name;

public class Shop {
  @Name("shop.Order")
  static class Order extends Event {
    String customer;
  }

  static final Object TILL = new Object();
  static volatile long sink;

  static long checksum(long seed) {
    for (int i = 0; i < 2_000_000; i++) seed = seed * 6364136223846793005L + (seed >>> 29) + i;
    return seed;
  }

  static void pay() {
    synchronized (TILL) {
      sink++;
    }
  }

  public static void main(String[] args) throws InterruptedException {
    Order first = new Order();
    Order second = new Order();
    first.customer = "Zo\u00eb \ud83d\ude00";
    second.customer = "Ann";
    Thread payer = new Thread(Shop::pay, "payer");
    first.begin();
    synchronized (TILL) {
      payer.start();
      while (payer.getState() != Thread.State.BLOCKED) Thread.sleep(1);
      second.begin();
      for (int i = 0; i < 150; i++) sink += checksum(i);
    }
    first.commit();
    payer.join();
    second.commit();
  }
}
