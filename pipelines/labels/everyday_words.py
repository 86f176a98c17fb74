"""The tags that are suggested until the user has words of their own.

None of them says anything of a person's body, origin, health or faith. Apes and monkeys are left out too, since image
networks have been known to give those names to people.
"""

_BY_THEME = {
    "people": "people, portrait, group photo, selfie, crowd, baby, children",
    "occasions": """birthday, wedding, party, graduation, concert, festival, parade, fireworks, picnic, barbecue,
        christmas tree, halloween, costume, gift, balloons, meeting, theatre, road trip""",
    "activities": """hiking, camping, climbing, skiing, snowboarding, sledding, ice skating, swimming, diving, surfing,
        sailing, kayaking, fishing, cycling, running, horse riding, skateboarding, football, basketball, tennis, golf,
        baseball, volleyball, ice hockey, motor racing, dancing, cooking, gardening, reading, shopping, board game""",
    "land and water": """beach, sea, waves, coast, cliff, island, lake, river, waterfall, pond, marsh, mountain, hills,
        valley, canyon, cave, volcano, glacier, desert, sand dunes, rocks, forest, jungle, meadow, field, vineyard,
        farm, countryside, path, underwater, coral reef""",
    "sky and weather": """sky, clouds, sunset, night, moon, stars, northern lights, rainbow, rain, storm, fog, snow,
        ice, autumn leaves, fire, reflection""",
    "plants": """tree, palm tree, cactus, grass, leaves, flowers, roses, tulips, sunflower, blossom, bouquet, mushroom,
        houseplant, garden""",
    "animals": """dog, cat, rabbit, hamster, horse, donkey, cattle, sheep, goat, piglet, chicken, deer, fox, wolf, bear,
        squirrel, lion, tiger, leopard, elephant, giraffe, zebra, camel, kangaroo, seal, dolphin, fish, turtle, snake,
        lizard, crocodile, frog, bird, duck, swan, seagull, owl, eagle, parrot, penguin, flamingo, butterfly, bee,
        insect, spider, seashell""",
    "buildings and places": """city, skyline, skyscraper, street, old town, village, town square, house, cottage, barn,
        castle, palace, ruins, tower, dome, lighthouse, windmill, bridge, fountain, statue, park, playground, zoo,
        amusement park, stadium, swimming pool, market, shop, restaurant, cafe, museum, library, classroom, office,
        factory, construction site, harbour, pier, canal, airport, railway station, road, door, window, stairs, fence,
        graffiti""",
    "vehicles": """car, vintage car, truck, bus, camper van, tractor, motorcycle, bicycle, train, tram, cable car,
        airplane, helicopter, hot air balloon, boat, sailboat, ship""",
    "home": """living room, kitchen, bedroom, bathroom, balcony, fireplace, sofa, table, chair, lamp, candles, clock,
        books, toys, teddy bear, tools""",
    "food and drink": """meal, breakfast, bread, sandwich, pizza, pasta, burger, sushi, soup, salad, meat, seafood,
        cheese, vegetables, fruit, berries, cake, cookies, ice cream, chocolate, coffee, tea, wine, beer, cocktail""",
    "things": """clothes, shoes, hat, bag, jewellery, umbrella, tent, snowman, kite, ball, guitar, piano, drums, camera,
        phone, computer, television, money, flag, sign, pottery, knitting""",
    "pictures and papers": """painting, drawing, cartoon, logo, poster, map, chart, screenshot, document, receipt,
        ticket, handwriting, whiteboard, aerial view, close-up, silhouette, pattern, black and white photo""",
}

EVERYDAY_WORDS = [word.strip() for words in _BY_THEME.values() for word in words.split(",")]
