let speed = 2;
show(sped);
